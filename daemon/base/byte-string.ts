/** UTF-8 bytes, one to a character. V8 searches and slices a string several times faster than Node does a Buffer. */
export type ByteString = string;

export const toByteString = (bytes: Buffer): ByteString => bytes.toString("latin1");

/** ASCII is returned as it is. */
export const decodeByteString = (bytes: ByteString): string =>
  Buffer.byteLength(bytes) === bytes.length ? bytes : Buffer.from(bytes, "latin1").toString();
