// A path that is held as its bytes, one to a character, since a name need not be UTF-8.

export const toBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const toText = (bytes: string): string => Buffer.from(bytes, "latin1").toString();
export const toRawPath = (bytes: string): Buffer => Buffer.from(bytes, "latin1");
