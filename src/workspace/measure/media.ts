import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { isCutMp4 } from './containers/mp4.js';
import { Damaged, type Finding, type Source, Undecided } from './finding.js';
import { extensionOf, sniff } from './format.js';

/** ffprobe prints a line for each packet, so this much silence means that it hangs. */
const SILENCE_MAX_MS = 60_000;
/** A file known to be cut that lacks less than this share could still pass a tolerance, so it gets no number. */
const SLIGHT_LOSS = 0.1;
/** Its last complaints are the ones that tell a cut. */
const COMPLAINTS_MAX_CHARS = 4096;
const ENDS_EARLY = /partial file|ended prematurely|truncat/i;
const MEDIA_EXTENSIONS =
  'mp4 m4a m4v mov 3gp mkv mka webm avi ts mpg mpeg flv wmv mp3 aac flac wav ogg oga ogv opus aiff';
/** What ffprobe calls still images and text, to which it gives a duration of its own making. */
const NOT_MEDIA = /^(?:image2|tty|\w+_pipe)$/;
/** These take their packets from other files. */
const PLAYLISTS = /^(?:hls|dash|concat)$/;
const ENTRIES = [
  'packet=stream_index,pts_time,dts_time,duration_time,flags',
  'stream=index,codec_type',
  'stream_disposition=attached_pic,timed_thumbnails',
  'format=format_name,duration',
].join(':');
const NO_FFPROBE =
  'ffprobe is not on PATH, so no duration was measured. It comes with FFmpeg: "apt install ffmpeg", ' +
  '"brew install ffmpeg" or "winget install ffmpeg".';

type Fields = Record<string, string | undefined>;

/** The time that one stream's packets cover. */
class Track {
  private first = Number.POSITIVE_INFINITY;
  private last = Number.NEGATIVE_INFINITY;
  private summed = 0;

  add({ pts_time, dts_time, duration_time, flags }: Fields): void {
    // An edit list marks what it trims as discarded.
    if (flags?.includes('D')) return;
    const length = Number(duration_time) || 0;
    const time = Number(pts_time === 'N/A' ? dts_time : pts_time);
    this.summed += length;
    if (Number.isNaN(time)) return;
    this.first = Math.min(this.first, time);
    this.last = Math.max(this.last, time + length);
  }

  /** Raw streams have no times, only lengths. */
  get seconds(): number {
    return this.last >= this.first ? this.last - this.first : this.summed;
  }
}

class Probe {
  format: Fields = {};
  complaints = '';
  private readonly tracks = new Map<string | undefined, Track>();
  private readonly streams = new Map<string | undefined, Fields>();

  add(line: string): void {
    const [section, ...pairs] = line.split('|');
    const fields: Fields = Object.fromEntries(pairs.map((pair) => pair.split('=')));
    if (section === 'format') this.format = fields;
    if (section === 'stream') this.streams.set(fields.index, fields);
    if (section !== 'packet') return;
    const track = this.tracks.get(fields.stream_index) ?? new Track();
    this.tracks.set(fields.stream_index, track);
    track.add(fields);
  }

  /** Those of the audio and video tracks, without cover art and chapter pictures. */
  get durations(): { type: string; seconds: number }[] {
    return [...this.streams.values()].flatMap(({ index, codec_type: type, ...rest }) => {
      const picture = rest['disposition:attached_pic'] === '1' || rest['disposition:timed_thumbnails'] === '1';
      if (picture || (type !== 'audio' && type !== 'video')) return [];
      return [{ type, seconds: Math.round((this.tracks.get(index)?.seconds ?? 0) * 1000) / 1000 }];
    });
  }
}

/** The shortest audio or video track, by its packets. A cut file's header still claims the full length. */
export async function timeMedia(source: Source): Promise<Finding> {
  const probe = new Probe();
  const status = await runFfprobe(source.file, probe);
  if (typeof status === 'string') return { note: status, volatile: true };

  const format = probe.format.format_name ?? '';
  const isMp4 = sniff(source) === 'MP4';
  const [shortest] = probe.durations.sort((a, b) => a.seconds - b.seconds);
  if (status !== 0 || !shortest || NOT_MEDIA.test(format)) {
    const media = MEDIA_EXTENSIONS.split(' ').includes(extensionOf(source.path)) || isMp4;
    if (media) throw new Damaged('ffprobe finds no audio or video in it: it is cut or damaged.');
    throw new Undecided('It is not audio or video that ffprobe can read, so it has no duration.');
  }
  const cut = ENDS_EARLY.test(probe.complaints) || (isMp4 && isCutMp4(source));
  return { ...verdict(shortest, Number(probe.format.duration), cut), volatile: PLAYLISTS.test(format) || undefined };
}

function verdict({ type, seconds }: Probe['durations'][number], claimed: number, cut: boolean): Finding {
  if (seconds === 0) return { value: null, note: `One of its ${type} tracks is empty.` };
  if (seconds < claimed * (1 - SLIGHT_LOSS)) {
    return { value: seconds, note: `Its header says ${claimed} s, but its ${type} packets cover ${seconds} s.` };
  }
  return cut ? { value: null, note: `It is cut: its data runs out at ${seconds} s.` } : { value: seconds };
}

/** Its exit status, or why it gave no answer. */
async function runFfprobe(file: string, probe: Probe): Promise<number | string> {
  // The whitelist keeps a playlist from sending ffprobe to the network.
  const args = ['-v', 'error', '-protocol_whitelist', 'file', '-show_entries', ENTRIES, '-of', 'compact'];
  const child = spawn('ffprobe', [...args, `file:${file}`], { stdio: ['ignore', 'pipe', 'pipe'] });
  const silence = setTimeout(() => child.kill('SIGKILL'), SILENCE_MAX_MS);
  child.stdout.on('data', () => silence.refresh());
  createInterface({ input: child.stdout }).on('line', (line) => probe.add(line));
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    probe.complaints = (probe.complaints + text).replaceAll(file, '').slice(-COMPLAINTS_MAX_CHARS);
  });
  try {
    const [status, signal] = await once(child, 'close');
    // A failure in which ffprobe does not name its input is its own trouble, and must not condemn the file.
    if (status === 0 || (status === 1 && probe.complaints.includes('file::'))) return status;
    return `ffprobe did not finish (${signal ?? `status ${status}`}). Check that "ffprobe -version" works.`;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code === 'ENOENT' ? NO_FFPROBE : `ffprobe could not be started (${code}).`;
  } finally {
    clearTimeout(silence);
  }
}
