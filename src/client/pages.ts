/** Every item of a paged list, fetched as it is consumed. */
export async function* itemsOf<Item>(
  read: (cursor?: string) => Promise<{ items: Item[]; next_cursor: string | null }>,
): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const page = await read(cursor);
    yield* page.items;
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
}

export async function allOf<Item>(read: Parameters<typeof itemsOf<Item>>[0]): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of itemsOf(read)) items.push(item);
  return items;
}
