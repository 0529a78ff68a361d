const rename = (from, to) => async (payloads) =>
  payloads.map(({ metadata, data }) => ({
    metadata: { ...metadata, encoding: Buffer.from(`${Buffer.from(metadata.encoding)}`.replace(from, to)) },
    data,
  }));

/** A codec that changes only the name of a payload's encoding, which is enough to stop a reader that lacks it. */
export const codec = { encode: rename(/^/, 'x/'), decode: rename(/^x\//, '') };
