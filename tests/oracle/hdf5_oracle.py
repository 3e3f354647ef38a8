"""h5py's side of the HDF5 tests. Usage: hdf5_oracle.py COMMAND ARGS..."""

import sys
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from PIL import Image


def make_varied(path: str) -> None:
    """Types, layouts and filters that the public files lack."""
    rng = np.random.default_rng(1)
    cube = rng.integers(-100, 100, (41, 13, 7))
    with h5py.File(path, "w", userblock_size=512) as out:
        for code in "i1", ">i2", "<i4", ">i8", "<f2", ">f2", ">f4", "<f8", "longdouble":
            out[f"contiguous {code}"] = cube.astype(code)
            out.create_dataset(
                f"filtered {code}",
                data=cube.astype(code),
                chunks=(5, 4, 3),
                compression=1,
                shuffle=True,
                fletcher32=True,
            )
        out["halves"] = np.arange(2**16, dtype="u2").view("f2")
        out["huge"] = np.array([2**64 - 1, 2**53 + 1], ">u8")
        out["flags"] = cube > 0
        out["complex"] = (cube[:, 0] + 0.5j).astype("c8")
        out["scalar"] = 2.5
        out["empty"] = np.zeros((0, 3))
        out.create_dataset("scaled", data=cube, scaleoffset=0)
        out.create_dataset("sparse", (100, 9), "f4", chunks=(7, 2), fillvalue=-1, compression=4)[20:30, 3] = 5
        out.create_dataset("unwritten", (10, 2), "i2", fillvalue=3)
        out.create_dataset("text", data=["", "größe", "x" * 70_000], dtype=h5py.string_dtype())
        out.create_dataset("ragged", (300,), h5py.vlen_dtype("i4"), compression=1)[:290] = np.array(
            [np.arange(i % 50) for i in range(290)], object
        )


def make_special() -> None:
    """Files for the scenarios that check their own answers."""
    with h5py.File("sea.nc", "w") as out:
        out["packed"] = np.array([[10, -999], [-2, 30]], "i2")
        out["packed"].attrs.update(
            _FillValue=np.array([-999], "i2"), scale_factor=[0.5], add_offset=[100.0], units=np.bytes_("K")
        )
        out["plain"] = np.array([1.5, 1e20, 9.96921e36], "f4")
        out["plain"].attrs["missing_value"] = 1e20
        out["ids"] = np.array([7, -(2**63) + 2])
        out["ids"].attrs["_FillValue"] = -(2**63) + 2
        out["radiance"] = np.array([40_000, 65_535], "u2").view("i2")
        out["radiance"].attrs.update(_Unsigned=np.bytes_("true"), _FillValue=np.int16(-1), scale_factor=0.5)
    with h5py.File("cube.h5", "w") as out:
        values = np.arange(23 * 10 * 17).reshape(23, 10, 17)
        out["plain"] = values
        out.create_dataset("chunked", data=values, chunks=(4, 3, 5), compression=1)
    layout = h5py.VirtualLayout((300,), "i8")
    for part in range(30):
        with h5py.File(f"part.{part}.h5", "w") as out:
            out["all"] = np.arange(10 * part, 10 * part + 10)
            if part % 3 == 0:
                out["some/id"], out["some/position"] = [part] * 2, np.ones((2, 3), "f4")
                out["uneven/id"], out["uneven/position"] = [part], np.ones((2, 3))
        layout[10 * part : 10 * part + 10] = h5py.VirtualSource(f"part.{part}.h5", "all", (10,))
    with h5py.File("virtual.h5", "w") as out:
        out.create_virtual_dataset("all", layout)
        for name, start in ("within", 5), ("beyond", 6):
            piece = h5py.VirtualLayout((5,), "i8")
            piece[:] = h5py.VirtualSource("part.1.h5", "all", (20,))[start : start + 5]
            out.create_virtual_dataset(name, piece)
        with h5py.File("typed.h5", "w") as typed:
            for own, declared in ("i8", "i4"), ("f8", "f4"), ("i8", "f8"), ("i2", "u4"), ("u2", "i4"), ("i4", "f8"):
                piece = h5py.VirtualLayout((5,), declared)
                piece[:] = h5py.VirtualSource(typed.require_dataset(own, (5,), own, data=np.arange(5)))
                out.create_virtual_dataset(f"{own}-as-{declared}", piece)
        out.create_dataset("raw", data=np.arange(10.0), external=[("a.raw", 8, 48), ("b.raw", 0, h5py.h5f.UNLIMITED)])
        out["soft"], out["external"] = h5py.SoftLink("/gone"), h5py.ExternalLink("gone.h5", "/values")


def make_large_chunks(path: str) -> None:
    with h5py.File(path, "w") as out:
        for name, compression in ("plain", None), ("gzip", "gzip"):
            out.create_dataset(name, data=np.ones(10 << 20), chunks=(10 << 20,), compression=compression)


def make_swift_snapshot() -> None:
    """Black holes, and a part with an empty group for the type that it lacks."""
    for part, counts in enumerate(([0, 5, 0, 0, 0, 2, 0], [3, 5, 0, 0, 0, 0, 0])):
        with h5py.File(f"swift.{part}.hdf5", "w") as out:
            out.create_group("Header").attrs.update(
                BoxSize=[8.0, 4.0, 2.0],
                MassTable=np.zeros(7),
                NumFilesPerSnapshot=[2],
                NumPart_ThisFile=counts,
                NumPart_Total=[3, 10, 0, 0, 0, 2, 0],
                Time=[0.5],
            )
            for kind, masses in (0, "Masses"), (1, "Masses"), (5, "DynamicalMasses"):
                group = out.create_group(f"PartType{kind}")
                if counts[kind] > 0:
                    group["Coordinates"] = np.full((counts[kind], 3), kind - 0.5)
                    group[masses] = np.full(counts[kind], 10.0**kind)


def kind_of(dtype: np.dtype[np.generic]) -> str:
    if dtype.names:
        return str(dtype.names[0])
    if h5py.check_string_dtype(dtype):
        return "strings"
    return {"c": "complex", "u": "unsigned"}.get(dtype.kind, "numbers")


def list_datasets(*paths: str) -> None:
    """A line for each: how Sluice is to read it, its file and its name."""
    for path in paths:
        with h5py.File(path) as file:
            names: list[str] = []
            file.visit(names.append)
            for name in names:
                if isinstance(file[name], h5py.Dataset):
                    print(kind_of(file[name].dtype), path, name, sep="\t")


def leaves(values: NDArray[np.generic], like: np.dtype[np.generic]) -> list[object]:
    """All values in order, as Python's own, with the members of `like`."""
    like = np.dtype(h5py.check_vlen_dtype(like) or like) if not h5py.check_string_dtype(like) else like
    found: list[object] = []
    for value in np.asarray(values).ravel():
        if isinstance(value, np.ndarray):
            found += leaves(value, like)
        elif like.base.names:
            for name in like.base.names:
                found += (
                    leaves(np.array([value[name]], value.dtype[name].base), like.base[name])
                    if value.dtype[name].kind != "O"
                    else wrapped(value[name], like.base[name])
                )
        else:
            found.append("nan" if value != value else value.item() if isinstance(value, np.generic) else value)
    return found


def wrapped(value: object, like: np.dtype[np.generic]) -> list[object]:
    holder = np.empty(1, object)
    holder[0] = value
    return leaves(holder, like)


def compare_copies(listing: str, copies: str) -> None:
    with h5py.File(copies) as written:
        for number, line in enumerate(Path(listing).read_text().splitlines()):
            _, path, name = line.split("\t")
            with h5py.File(path) as file:
                copy = written[str(number)]
                assert len(copy) == (file[name].shape or (1,))[0], line
                assert leaves(file[name][()], copy.dtype) == leaves(copy[()], copy.dtype), line


def check_written(path: str) -> None:
    with h5py.File(path) as file:
        ids = np.arange(30_000)
        for way in "plain", "gzip":
            group = file[way]
            for columns in group["compound"][()], group["columns"]:
                assert (columns["id"][:] == ids).all()
                assert (columns["position"][:] == ids[:, None] + np.arange(3)).all()
                assert columns["odd"][:].dtype == bool
                assert (columns["odd"][:] == ids % 2).all()
                assert (columns["phase"][:] == ids - 1j * ids).all()
            assert (group["planes"][()] == ids[:100, None, None] * np.ones((2, 3))).all()
            assert list(group["names"].asstr()) == ["é" * (i % 4) for i in ids]
            assert group["empty"].shape == (0, 2)
            assert {dataset.compression for dataset in (group["compound"], group["names"])} == {
                "gzip" if way == "gzip" else None
            }
        assert file["gzip/compound"].chunks == (999,)
        assert file.attrs["title"] == "a test"
        assert list(file["new/group"].attrs["names"]) == ["a", "bc"]
        assert file["gzip/planes"].attrs["matrix"].tolist() == [[1, 2], [3, 4]]


def check_grid(grid: str, image: str, *parts: str) -> None:
    with h5py.File(grid) as file:
        found = file["Mass"][()]
    expected = np.zeros_like(found)
    for part in parts:
        with h5py.File(part) as file:
            box = file["Header"].attrs["BoxSize"]
            for kind, usual in enumerate(file["Header"].attrs["MassTable"]):
                if group := file.get(f"PartType{kind}"):
                    cells = (group["Coordinates"][()] / box % 1 * len(found)).astype(int)
                    np.add.at(expected, tuple(cells.T), group["Masses"][()] if "Masses" in group else usual)
    assert np.allclose(found, expected, rtol=1e-12, atol=0)
    brightness = np.asarray(Image.open(image)).sum(axis=2)[::-1].T
    assert brightness.flat[expected.sum(axis=2).argmax()] == brightness.max()
    print(*np.unravel_index(expected.argmax(), expected.shape), sep="\t")


def set_header(path: str, name: str, *values: str) -> None:
    with h5py.File(path, "r+") as file:
        file["Header"].attrs[name] = [int(value) for value in values]


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
