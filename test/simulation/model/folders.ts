// An output that is a folder. To the rest of the model it is one file, which has `members`.
import { hash } from 'node:crypto';

export const MEMBERS = 3;
const MEMBER_BYTES = 100;

export const isFolder = (path) => path.endsWith('/');

const member = (name, content) => ({ name, sha256: hash('sha256', `${name} ${content}`) });

/** A folder that is cut lacks members. */
export const membersFor = (content, whole) =>
  Array.from({ length: whole ? MEMBERS : 1 }, (_, index) => member(`part${index}`, content));

/** `members` are in the order of their names. The digest is the documented one, worked out here anew. */
export const folderWith = (members) => ({
  members,
  whole: members.length === MEMBERS,
  size: members.length * MEMBER_BYTES,
  sha256: hash('sha256', JSON.stringify(members.map(({ name, sha256 }) => [name, sha256]))),
});

/** Each gives the members afterwards, if it can strike. `foreign` is a word that no other fault has used. */
export const MEMBER_FAULTS = {
  lost: (members) => members.length > 1 && members.slice(1),
  added: (members, foreign) => [...members, member(`${members.at(-1).name}.copy`, foreign)],
  swapped: (members, foreign) => members.with(-1, member(members.at(-1).name, foreign)),
};

/** A member that a fault has left alone keeps its generation. */
export const memberFiles = (folder) =>
  folder.members.map(({ name, sha256, generation = folder.generation }, index) => ({
    path: folder.path + name,
    size: MEMBER_BYTES,
    sha256,
    generation,
    writtenAt: folder.writtenAt,
    unreadable: folder.unreadable && index === 0,
  }));
