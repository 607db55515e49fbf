// The tool that fetches a public page.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Tool } from "../../core/tool.ts";
import { type WebServices, webFetch } from "./web-fetch.ts";

export const WEB_TOOLS: readonly Tool<WebServices>[] = [webFetch];

export function webFeature(services: WebServices): Feature {
  return { tools: withServices(WEB_TOOLS, services) };
}
