// Packs a folder as a tar. The result only points at the files, so it takes almost no memory.

const BLOCK = 512;
const encode = (text) => new TextEncoder().encode(text);
const padding = (size) => new Uint8Array(-size & (BLOCK - 1));
const isHidden = (name) => name.startsWith(".");

function header(type, size) {
  const block = new Uint8Array(BLOCK);
  const octal = (value, width) => encode(value.toString(8).padStart(width, "0"));
  block.set(encode("file"), 0);
  block.set(octal(size, 12), 124);
  block.set(encode(`        ${type}`), 148);
  block.set(encode("ustar\u000000"), 257);
  block.set(
    octal(
      block.reduce((sum, byte) => sum + byte, 0),
      7,
    ),
    148,
  );
  return block;
}

/** A pax header carries a path of any length. Its record starts with its own length. */
function member(path, file) {
  const rest = ` path=${path}\n`;
  const record = encode(String(encode(rest).length + 6).padStart(6, "0") + rest);
  const pax = [header("x", record.length), record, padding(record.length)];
  return [...pax, header("0", file.size), file, padding(file.size)];
}

/** `files` are pairs of a path within the folder and a file. */
function tar(name, files) {
  if (!files.length) throw new Error("The folder holds no files.");
  return new File([...files.flatMap((pair) => member(...pair)), new Uint8Array(2 * BLOCK)], name);
}

export function packChosen(files) {
  const parts = (file) => file.webkitRelativePath.split("/");
  const shown = files.filter((file) => !parts(file).slice(1).some(isHidden));
  return tar(
    parts(files[0])[0],
    shown.map((file) => [parts(file).slice(1).join("/"), file]),
  );
}

/** Takes what was dropped: one folder, or several files and folders. */
export async function packDropped(entries) {
  const files = [];
  async function visit(entry) {
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return files.push([entry.fullPath.slice(1), file]);
    }
    const reader = entry.createReader();
    const more = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    for (let batch; (batch = await more()).length;) {
      await Promise.all(batch.filter(({ name }) => !isHidden(name)).map(visit));
    }
  }
  await Promise.all(entries.map(visit));
  return tar(entries.map(({ name }) => name).join(", "), files);
}
