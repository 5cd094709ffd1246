// Stands in for the compression of stored blobs, which takes a tenth of a history and which no rule can notice.
const unchanged = (bytes) => bytes;
const unchangedLater = (bytes, _options, done) => done(null, bytes);

export const constants = {};
export const [brotliCompressSync, brotliDecompressSync] = [unchanged, unchanged];
export const [brotliCompress, brotliDecompress] = [unchangedLater, unchangedLater];
