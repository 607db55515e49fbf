// A DSSE envelope with one Ed25519 signature.
import { createPrivateKey, createPublicKey, hash, type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import { badInput } from "../../base/errors.ts";

const PAYLOAD_TYPE = "application/vnd.in-toto+json";
const MAX_SIGNATURES = 16;
const MAKE_KEYS =
  'make a pair with "openssl genpkey -algorithm ed25519 -out private.pem" and "openssl pkey -in private.pem -pubout -out public.pem"';

const Envelope = z.object({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: z.string(),
  signatures: z.array(z.object({ keyid: z.string().optional(), sig: z.string() })).max(MAX_SIGNATURES),
});
export type ReceiptEnvelope = z.infer<typeof Envelope>;

export function keyFrom(pem: string, kind: "private" | "public"): KeyObject {
  if (typeof pem !== "string") throw badInput(`give the ${kind} key as a string in PEM`);
  if (pem.includes("ENCRYPTED"))
    throw badInput(
      "the key has a passphrase; give it unlocked, as with --key <(openssl pkey -in private.pem)",
    );
  if (kind === "private" && pem.includes("PUBLIC KEY"))
    throw badInput("that is a public key, which only checks a receipt; sign with the private one");
  let key: KeyObject;
  try {
    key = kind === "private" ? createPrivateKey(pem) : createPublicKey(pem);
  } catch {
    throw badInput(`the key is not a whole ${kind} key in PEM; ${MAKE_KEYS}`);
  }
  if (key.asymmetricKeyType === "ed25519") return key;
  throw badInput(
    `the key is of the type ${key.asymmetricKeyType}, and a receipt needs Ed25519; ${MAKE_KEYS}`,
  );
}

/** The SHA-256 of the public key in DER. */
export function keyIdOf(key: KeyObject): string {
  const publicKey = key.type === "private" ? createPublicKey(key) : key;
  return hash("sha256", publicKey.export({ type: "spki", format: "der" }));
}

/** DSSE signs the type and the length with the payload. */
function signedBytes(payload: Buffer): Buffer {
  return Buffer.concat([
    Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `),
    payload,
  ]);
}

export function signedEnvelope(statement: object, key: KeyObject): ReceiptEnvelope {
  const payload = Buffer.from(JSON.stringify(statement));
  const sig = sign(null, signedBytes(payload), key).toString("base64");
  return {
    payloadType: PAYLOAD_TYPE,
    payload: payload.toString("base64"),
    signatures: [{ keyid: keyIdOf(key), sig }],
  };
}

/** Null unless this key signed it. Nothing of the payload is read before that is known. */
export function verifiedPayload(given: unknown, key: KeyObject): Buffer | null {
  const { data: envelope } = Envelope.safeParse(given);
  if (envelope === undefined)
    throw badInput('that is not a DSSE envelope of an in-toto statement; give what "lawful receipt" printed');
  const payload = Buffer.from(envelope.payload, "base64");
  const isSigned = envelope.signatures.some(({ sig }) =>
    verify(null, signedBytes(payload), key, Buffer.from(sig, "base64")),
  );
  return isSigned ? payload : null;
}
