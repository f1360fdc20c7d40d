"""Meshes of known shapes, and the simplest writer of each format."""

import base64
import zlib

import numpy as np
from scipy.spatial import ConvexHull

TURN = np.array([-1.0, -1.0, 1.0])
_QUADS = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]


def box(low, high):
    """Its corners, and its six quads."""
    corners = np.array(np.meshgrid(*zip(low, high, strict=True), indexing="ij"), float).reshape(3, -1).T
    return corners, np.array(_QUADS)


def sphere(centre, radius, count=400):
    """The hull of points on a spiral. Its triangles face inwards and outwards at random."""
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    across = np.sqrt(1 - heights**2)
    points = centre + radius * np.column_stack([across * np.cos(turns), across * np.sin(turns), heights])
    return points, ConvexHull(points).simplices


def together(*meshes):
    firsts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    faces = [own + first for (_, own), first in zip(meshes, firsts, strict=False)]
    return np.concatenate([points for points, _ in meshes]), np.concatenate(faces)


def inside_hull(points, positions):
    planes = ConvexHull(points).equations
    return (positions @ planes[:, :3].T + planes[:, 3] < 0).all(axis=-1)


def _lines(rows, start=""):
    return "".join(f"{start}{' '.join(map(str, row))}\n" for row in np.asarray(rows).tolist())


def _stl(points, faces, note):
    records = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    records["corners"] = points[faces]
    return note.encode().ljust(80) + np.uint32(len(faces)).tobytes() + records.tobytes()


def _ply(points, faces, note):
    axes = "".join(f"property double {axis}\n" for axis in "xyz")
    head = f"ply\nformat ascii 1.0\ncomment {note}\nelement vertex {len(points)}\n{axes}element face {len(faces)}\n"
    cells = _lines(faces, f"{faces.shape[1]} ")
    return f"{head}property list uchar int vertex_indices\nend_header\n{_lines(points)}{cells}".encode()


def _obj(points, faces, note):
    return f"# {note}\n{_lines(points, 'v ')}{_lines(faces + 1, 'f ')}".encode()


def _vtk(points, faces, note):
    head = f"# vtk DataFile Version 4.2\n{note}\nASCII\nDATASET POLYDATA\nPOINTS {len(points)} double\n"
    cells = f"POLYGONS {len(faces)} {faces.size + len(faces)}\n{_lines(faces, f'{faces.shape[1]} ')}"
    return f"{head}{_lines(points)}{cells}".encode()


def _vtp(points, faces, note):
    def array(name, values):
        packed = zlib.compress(values.tobytes())
        content = base64.b64encode(np.array([1, values.nbytes, 0, len(packed)], "<u4")) + base64.b64encode(packed)
        kind = values.dtype.name.capitalize()
        return f'<DataArray type="{kind}" Name="{name}" format="binary">{content.decode()}</DataArray>'

    letters = " ".join(map(str, f"{note.partition('SPACE=')[2]}\0".encode()))
    ends = np.arange(1, len(faces) + 1) * faces.shape[1]
    return (
        '<VTKFile type="PolyData" byte_order="LittleEndian" compressor="vtkZLibDataCompressor"><PolyData>'
        f'<FieldData><Array type="String" Name="SPACE" format="ascii">{letters}</Array></FieldData>'
        f'<Piece NumberOfPoints="{len(points)}" NumberOfPolys="{len(faces)}"><Points>{array("Points", points)}</Points>'
        f"<Polys>{array('connectivity', faces)}{array('offsets', ends)}</Polys></Piece></PolyData></VTKFile>"
    ).encode()


WRITERS = {".stl": _stl, ".ply": _ply, ".obj": _obj, ".vtk": _vtk, ".vtp": _vtp}


def save_mesh(path, mesh, space="RAS", says=True):
    """The mesh is given in RAS, and saved in `space`."""
    points, faces = mesh
    note = f"3D Slicer output. SPACE={space}" if says else "solid mesh"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(WRITERS[path.suffix.lower()](points * (TURN if space == "LPS" else 1), faces, note))
    return path
