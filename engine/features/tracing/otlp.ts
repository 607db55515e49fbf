// Spans in OTLP's two encodings, with the resource and the parent that the standard variables give.
import { SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { millisToHrTime, parseKeyPairsIntoRecord, parseTraceParent, TraceState } from "@opentelemetry/core";
import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import manifest from "../../../package.json" with { type: "json" };
import { Content } from "./content.ts";
import type { Span, SpanIds, SpanSource } from "./spans.ts";

export const PROTOCOLS = {
  "http/protobuf": { contentType: "application/x-protobuf" },
  "http/json": { contentType: "application/json" },
};
export type Protocol = keyof typeof PROTOCOLS;

/** Not exported, so that the package's types need none of OpenTelemetry's. */
const SERIALIZERS = { "http/protobuf": ProtobufTraceSerializer, "http/json": JsonTraceSerializer };

const SCOPE = { name: manifest.name, version: manifest.version };

export class OtlpEncoder {
  /** Whether the user has asked for prompts and outputs. */
  readonly capturesContent: boolean;
  /** False if the caller's trace is one that is not recorded. */
  readonly isSampled: boolean;
  readonly #parent: SpanIds | undefined;
  readonly #traceState: TraceState | undefined;
  readonly #resource: Resource;

  constructor(env: NodeJS.ProcessEnv) {
    const capture = env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "";
    this.capturesContent = /^(true|span_only|span_and_event)$/i.test(capture.trim());
    const parent = parseTraceParent(env.TRACEPARENT ?? "");
    this.isSampled = parent === null || (parent.traceFlags & TraceFlags.SAMPLED) !== 0;
    this.#parent = parent === null ? undefined : { ...parent, isRemote: true };
    this.#traceState = parent !== null && env.TRACESTATE ? new TraceState(env.TRACESTATE) : undefined;
    this.#resource = resourceFromAttributes({
      "service.name": manifest.name,
      "service.version": manifest.version,
      ...parseKeyPairsIntoRecord(env.OTEL_RESOURCE_ATTRIBUTES),
      ...(env.OTEL_SERVICE_NAME && { "service.name": env.OTEL_SERVICE_NAME }),
    });
  }

  /** For a session that is nobody's subagent. */
  sourceOf(sessionId: string, hide: (text: string) => string): SpanSource {
    const content = this.capturesContent ? new Content(hide) : null;
    return { sessionId, content, parent: () => this.#parent, agentName: manifest.name };
  }

  #readable({ traceId, spanId, parent, name, start, end, attributes, events }: Span): ReadableSpan {
    const common = { traceFlags: TraceFlags.SAMPLED, traceState: this.#traceState };
    return {
      name,
      kind: attributes["gen_ai.operation.name"] === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL,
      spanContext: () => ({ traceId, spanId, ...common }),
      parentSpanContext: parent && { ...parent, ...common },
      startTime: millisToHrTime(start),
      endTime: millisToHrTime(end),
      duration: millisToHrTime(end - start),
      status: { code: attributes["error.type"] === undefined ? SpanStatusCode.UNSET : SpanStatusCode.ERROR },
      attributes: Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)),
      events: events.map((event) => ({ ...event, time: millisToHrTime(event.time) })),
      links: [],
      ended: true,
      resource: this.#resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    };
  }

  /** One request to a collector. */
  encode(spans: readonly Span[], protocol: Protocol): Buffer {
    const readable = spans.map((span) => this.#readable(span));
    return Buffer.from(SERIALIZERS[protocol].serializeRequest(readable) ?? []);
  }
}
