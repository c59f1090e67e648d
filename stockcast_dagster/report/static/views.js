// Loads a view that report/packing.py packed, from this page or from a file beside it.
const views = (() => {
  const received = new Map();

  async function packedText(name) {
    const inline = document.getElementById(`view-${name}`);
    if (inline) return inline.textContent;
    // A page opened from disk may not fetch a file, but it may run one.
    const script = document.createElement("script");
    script.src = `views/${name}.js`;
    await new Promise((resolve) => {
      script.onload = script.onerror = resolve;
      document.head.append(script);
    });
    script.remove();
    const text = received.get(name);
    received.delete(name);
    if (text) return text;
    throw new Error(
      "This view is in the folder “views” beside this file, which is missing or has changed. " +
        "Reload the page, or use `stockcast report --ticker` to write one file that stands alone.",
    );
  }

  async function inflate(text) {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    return new Response(stream).arrayBuffer();
  }

  // Returns a function from a series' keys to its columns, or to nothing if it has no rows.
  function readTable({ rows, columns, series }, planes) {
    const count = planes.length / 4;
    const bytes = new Uint8Array(planes.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = planes[(i % 4) * count + (i >> 2)];
    const floats = new Float32Array(bytes.buffer);
    const spans = new Map();
    let start = 0;
    for (const entry of series.length ? series : [[rows]]) {
      spans.set(JSON.stringify(entry.slice(0, -1)), [start, (start += entry.at(-1))]);
    }
    return (...keys) => {
      const [first, end] = spans.get(JSON.stringify(keys)) ?? [0, 0];
      if (first === end) return undefined;
      const column = (k) => [...floats.subarray(k * rows + first, k * rows + end)];
      const found = Object.fromEntries(columns.map((name, k) => [name, column(k)]));
      found.date = found.date.map((day) => new Date(day * 864e5).toISOString().slice(0, 10));
      return found;
    };
  }

  async function load(name) {
    const buffer = await inflate(await packedText(name));
    let offset = 4 + new DataView(buffer).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(buffer.slice(4, offset)));
    const tables = {};
    for (const [table, layout] of Object.entries(header.tables)) {
      const size = 4 * layout.rows * layout.columns.length;
      tables[table] = readTable(layout, new Uint8Array(buffer, offset, size));
      offset += size;
    }
    return { html: header.html, tables };
  }

  return { load, receive: (name, text) => received.set(name, text) };
})();
