import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  type CreateMultipartUploadRequest,
  ListMultipartUploadsCommand,
  type S3Client,
  S3ServiceException,
  type UploadPartRequest,
} from '@aws-sdk/client-s3';
import { publishing } from './destination.js';
import { inParallel } from './parallel.js';

const PARTS_AT_ONCE = 4;

type PartAddress = Pick<UploadPartRequest, 'Bucket' | 'Key' | 'UploadId' | 'PartNumber'>;

/** Whether the store said no to the only try. After a retry, an earlier try may have landed. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof S3ServiceException && error.$fault === 'client' && error.$metadata.attempts === 1;

/** Builds an object from parts, none of which is visible before the last step. Returns its ETag. */
export async function assemble<Part extends { number: number }>(
  client: S3Client,
  request: CreateMultipartUploadRequest,
  parts: Part[],
  send: (part: Part, address: PartAddress) => Promise<CompletedPart>,
): Promise<string | undefined> {
  const { Bucket, Key } = request;
  const { UploadId } = await client.send(new CreateMultipartUploadCommand(request));
  // Tidying needs permissions that delivery does not, so its failures are not the delivery's.
  const abort = (id?: string) =>
    client.send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId: id })).catch(() => {});
  try {
    const Parts = await inParallel(parts, PARTS_AT_ONCE, async (part) => {
      const { ETag, ChecksumSHA256 } = await send(part, { Bucket, Key, UploadId, PartNumber: part.number });
      return { ETag, ChecksumSHA256, PartNumber: part.number };
    });
    const complete = new CompleteMultipartUploadCommand({ Bucket, Key, UploadId, MultipartUpload: { Parts } });
    const { ETag } = await publishing(() => client.send(complete), isRefusal);

    // What a killed upload of this key left is invisible, but is paid for.
    const open = await client.send(new ListMultipartUploadsCommand({ Bucket, Prefix: Key })).catch(() => undefined);
    for (const upload of open?.Uploads ?? []) if (upload.Key === Key) await abort(upload.UploadId);
    return ETag;
  } catch (error) {
    await abort(UploadId);
    throw error;
  }
}
