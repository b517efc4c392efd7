"""Write icu_data.c with the items of ICU's data package that have these endings: icu_data.py FOLDER END...

A package is a header, a count, the offsets of each item's name and data, the names, and the data.
"""

import struct
import sys
from pathlib import Path

package = next(Path(sys.argv[1]).glob("icudt*l.dat"))
data = package.read_bytes()
(start,) = struct.unpack_from("<H", data)
header, body = data[:start], data[start:]
(count,) = struct.unpack_from("<I", body)
offsets = list(struct.iter_unpack("<II", body[4 : 4 + 8 * count]))
ends = [offset for _, offset in offsets[1:]] + [len(body)]
items = {
    body[name : body.index(0, name)]: body[at:end] for (name, at), end in zip(offsets, ends, strict=True)
}
items = {name: item for name, item in items.items() if name.decode().endswith(tuple(sys.argv[2:]))}

names = b"".join(name + b"\0" for name in items)
name_at = 4 + 8 * len(items)
names += bytes(-(name_at + len(names)) % 16)
item_at, table = name_at + len(names), struct.pack("<I", len(items))
for name, item in items.items():
    table += struct.pack("<II", name_at, item_at)
    name_at, item_at = name_at + len(name) + 1, item_at + len(item)

Path("icu.dat").write_bytes(header + table + names + b"".join(items.values()))
Path("icu_data.c").write_text(
    f'_Alignas(16) const unsigned char {package.stem[:-1]}_dat[] = {{\n#embed "icu.dat"\n}};\n'
)
