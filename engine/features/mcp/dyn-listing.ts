// Formats the listings of `dyn`. The text does not depend on the order in which the sources answer.
import { distance } from "fastest-levenshtein";
import { messageOf } from "../../base/errors.ts";
import { clip, counted, oneLine } from "../../base/text.ts";
import type { DynamicTool, ToolSource } from "../calls/tool-source.ts";

/** A listing is shortened beyond this, even where the output window is wider. */
const MAX_LISTING_BYTES = 51_200;
const BRIEF_DESCRIPTION_LENGTH = 100;
const MAX_SUGGESTIONS = 5;

const SHORTENED =
  'Not all fits. For a tool\'s description and input schema, give its name followed by "*". "SERVER/" lists one server.';

interface Listing {
  /** One or two lines for each source. */
  summaries: string[];
  /** Under their full names. */
  tools: DynamicTool[];
}

function byCodeUnits(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

async function listSource([server, source]: [string, ToolSource]): Promise<Listing> {
  try {
    const { tools, notes, introduction } = await source.list();
    return {
      summaries: [
        [`${server}/ has ${counted(tools.length, "tool")}`, ...notes].join("; "),
        ...(introduction ? [`${server}/ says of itself: ${introduction}`] : []),
      ],
      tools: tools.map((tool) => ({ ...tool, name: `${server}/${tool.name}` })),
    };
  } catch (error) {
    return { summaries: [`${server}/ is not available. ${messageOf(error)}`], tools: [] };
  }
}

export async function listSources(sources: [string, ToolSource][]): Promise<Listing> {
  const listings = await Promise.all(sources.toSorted(([a], [b]) => byCodeUnits(a, b)).map(listSource));
  return {
    summaries: listings.flatMap(({ summaries }) => summaries),
    tools: listings.flatMap(({ tools }) => tools).sort((a, b) => byCodeUnits(a.name, b.name)),
  };
}

// A tool is one line of JSON, so that no description can pose as another tool or as the engine's own text.
const fullLine = (tool: DynamicTool): string => JSON.stringify(tool);
const briefLine = ({ name, description }: DynamicTool): string =>
  JSON.stringify({ name, description: clip(oneLine(description), BRIEF_DESCRIPTION_LENGTH) });
const nameLine = ({ name }: DynamicTool): string => JSON.stringify({ name });

function bytesOf(lines: string[]): number {
  return lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
}

/** Every tool is named, and then as many as fit are given in full. One that was asked for by name always is. */
function shortened(tools: DynamicTool[], asked: string, room: number): string[] {
  const short = bytesOf(tools.map(briefLine)) <= room ? briefLine : nameLine;
  let spare = room - bytesOf(tools.map(short));
  return tools.map((tool) => {
    const [least, full] = [short(tool), fullLine(tool)];
    const cost = bytesOf([full]) - bytesOf([least]);
    if (cost > spare && tool.name !== asked) return least;
    spare -= cost;
    return full;
  });
}

export function formatListing({ summaries, tools }: Listing, prefix: string, windowBytes: number): string {
  if (summaries.length === 0) return "There are no further tools in this session.";
  const matching = tools.filter(({ name }) => name.startsWith(prefix));
  if (matching.length === 0 && tools.length > 0)
    return [...summaries, `No tool's name starts with ${prefix}. ${suggestNames(prefix, tools)}`].join("\n");

  const budget = Math.min(windowBytes, MAX_LISTING_BYTES);
  const whole = [...summaries, ...matching.map(fullLine)];
  if (bytesOf(whole) <= budget || matching.length <= 1) return whole.join("\n");
  const heading = [...summaries, SHORTENED];
  return [...heading, ...shortened(matching, prefix, budget - bytesOf(heading))].join("\n");
}

function suggestNames(wanted: string, tools: DynamicTool[]): string {
  const distanceTo = (name: string): number => distance(name.toLowerCase(), wanted.toLowerCase());
  // The server's name may have been left out.
  const ranked = tools.map(({ name }) => ({
    name,
    distance: Math.min(distanceTo(name), distanceTo(name.slice(name.indexOf("/") + 1))),
  }));
  const nearest = ranked.sort((a, b) => a.distance - b.distance).slice(0, MAX_SUGGESTIONS);
  return `The nearest names are: ${nearest.map(({ name }) => name).join(", ")}.`;
}

export function unknownToolMessage(name: string, { summaries, tools }: Listing): string {
  const help =
    tools.length > 0
      ? suggestNames(name, tools)
      : summaries.join("\n") || "This session has no further tools.";
  return `Nothing was run, as dyn has no tool named ${JSON.stringify(name)}. ${help}`;
}
