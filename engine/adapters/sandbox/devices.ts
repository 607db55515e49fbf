import { readdirSync } from "node:fs";

/** Those that bubblewrap's own /dev has. Disks, and the input devices, are not among them. */
export const BASIC_DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"].map(
  (name) => `/dev/${name}`,
);

export function gpuDevices(): string[] {
  return readdirSync("/dev")
    .filter((name) => /^(nvidia.*|dri|kfd|dxg)$/.test(name))
    .map((name) => `/dev/${name}`);
}
