// Dotted keys, such as "truncation.bytes".
import { isLayer, type Layer } from "./check.ts";

export function valueAt(layer: Layer, dottedKey: string): unknown {
  return dottedKey
    .split(".")
    .reduce<unknown>((value, key) => (isLayer(value) ? value[key] : undefined), layer);
}

export function withoutKey(layer: Layer, dottedKey: string): Layer {
  const [key = "", ...inner] = dottedKey.split(".");
  const { [key]: value, ...others } = layer;
  if (inner.length === 0) return others;
  return isLayer(value) ? { ...layer, [key]: withoutKey(value, inner.join(".")) } : layer;
}
