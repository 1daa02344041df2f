/** Gives a function that inflates Zstandard frames of up to `maxBytes`. */
export async function loadZstd(maxBytes: number): Promise<(bytes: Buffer) => Buffer> {
  const { ZSTDDecoder } = await import('zstddec');
  const decoder = new ZSTDDecoder();
  await decoder.init();
  return (bytes) => {
    // Java's frames do not give their size, and the decoder gives nothing when it lacks room.
    for (let room = 1 << 20; room <= maxBytes; room *= 4) {
      const { buffer, byteOffset, length } = decoder.decode(bytes, room);
      if (length > 0) return Buffer.from(buffer, byteOffset, length);
    }
    throw new Error(`it is damaged, or holds more than ${maxBytes >> 20} MB`);
  };
}
