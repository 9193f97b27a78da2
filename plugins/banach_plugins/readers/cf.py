"""The CF conventions, which NetCDF, HDF5 and Zarr files share: packing, fills and coordinates."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.conventions import decode_cf_variable

from banach.io import Read, lazy_array

#: The attributes that say what an array means. The others say how it is stored.
_LABELS = (
    "units",
    "axis",
    "standard_name",
    "long_name",
    "calendar",
    "cf_role",
    "role",
    "original_name",
)


def decoded(
    dims: Sequence[str | None],
    shape: Sequence[int],
    dtype: np.dtype[Any],
    read: Read,
    attributes: Mapping[str, Any],
    unwritten: Any = None,
) -> xr.Variable:
    """A stored array as a lazy variable, unpacked and with NaN for its missing values.

    Args:
        dims: The name of each axis, or None where it has none.
        shape: The stored shape.
        dtype: The stored type. Text has a kind among "OSTU".
        read: Reads a block of stored values.
        attributes: The array's attributes in the file.
        unwritten: The value that the format gives where nothing was written, if it marks that.
    """
    labels = _labels(attributes)
    names = _axis_names(dims)
    encoding = {"coordinates": text_of(attributes.get("coordinates", "")).split()}
    if dtype.kind in "OSTU":
        data = lazy_array(shape, object, lambda index: _as_text(read(index)))
    elif text_of(attributes.get("dtype", "")) == "bool":
        data = lazy_array(shape, bool, read)
    elif dtype.kind in "iuf":
        packing = _Packing.of(dtype.newbyteorder("="), attributes, unwritten)
        unpacked = packing.unpack(np.zeros(1, dtype))
        data = lazy_array(shape, unpacked.dtype, lambda index: packing.unpack(read(index)))
    else:
        data = lazy_array(shape, dtype, read)
    return xr.Variable(names, data, labels, encoding)


def marks_missing(value: Any, dtype: np.dtype[Any], attributes: Mapping[str, Any]) -> bool:
    """Whether a stored value is read as missing, in an array with these attributes."""
    if dtype.kind not in "iuf":
        return False
    packing = _Packing.of(dtype.newbyteorder("="), attributes, None)
    return bool(np.isnan(packing.unpack(np.array([value], dtype)))[0])


def with_coordinates(key: str, find: Callable[[str], xr.Variable | None]) -> xr.DataArray:
    """An array with its coordinate variables, and those that its `coordinates` attribute lists.

    Args:
        key: The array's path in its file.
        find: Gives the variable at a path, or None if there is none.
    """
    variable = find(key)
    assert variable is not None
    coordinates = {}
    for name in (*map(str, variable.dims), *variable.encoding["coordinates"]):
        found = _nearest(name, posixpath.dirname(key), find)
        if found is not None:
            coordinates[posixpath.basename(name)] = found
    return labelled(variable, coordinates)


def labelled(variable: xr.Variable, coordinates: Mapping[str, xr.Variable]) -> xr.DataArray:
    """`variable` with those of the coordinates that lie along its axes."""
    fitting = {}
    for name, coordinate in coordinates.items():
        if any(variable.sizes.get(dim) != size for dim, size in coordinate.sizes.items()):
            continue
        if name in variable.dims and coordinate.dims != (name,):
            continue
        data = coordinate
        if coordinate.ndim < 2:
            data = xr.Variable(coordinate.dims, coordinate.values, coordinate.attrs)
        fitting[name] = data
    # NetCDF's users often keep the names of cases beside their axis, as `station_name(station)`.
    for coordinate in list(fitting.values()):
        is_names = coordinate.dtype.kind in "OU" or "cf_role" in coordinate.attrs
        if is_names and coordinate.ndim == 1 and len(set(coordinate.values)) == coordinate.size:
            fitting.setdefault(str(coordinate.dims[0]), coordinate)
    return xr.DataArray(variable, fitting)


def text_of(attribute: Any) -> str:
    """An attribute as text, whether it is stored as a string, bytes or an array of one."""
    values = np.ravel(attribute).tolist()
    if len(values) != 1:
        return ""
    return values[0].decode(errors="replace") if isinstance(values[0], bytes) else str(values[0])


def _nearest(
    name: str, group: str, find: Callable[[str], xr.Variable | None]
) -> xr.Variable | None:
    """The variable of that name in `group`, or else in the nearest group above it."""
    while True:
        found = find(posixpath.normpath(posixpath.join(group, name)).lstrip("/"))
        if found is not None or not group:
            return found
        group = posixpath.dirname(group)


def _axis_names(dims: Sequence[str | None]) -> list[str]:
    names: list[str] = []
    for axis, name in enumerate(dims):
        if not name or name in names or name.startswith("phony_dim_"):
            name = f"dim_{axis}"
        names.append(name)
    return names


def _labels(attributes: Mapping[str, Any]) -> dict[str, Any]:
    labels: dict[str, Any] = {}
    for name in _LABELS:
        if name in attributes and text_of(attributes[name]).strip():
            labels[name] = text_of(attributes[name]).strip()
    if "modulo" in attributes or text_of(attributes.get("topology", "")) == "circular":
        labels["periodic"] = True
    for name in ("circular", "periodic"):
        if name in attributes:
            labels["periodic"] = text_of(attributes[name]).lower() in ("true", "yes", "1")
    return labels


def _as_text(values: NDArray[Any]) -> NDArray[Any]:
    text = [text_of(value) for value in np.ravel(values)]
    return np.array(text, object).reshape(np.shape(values))


@final
@dataclass(frozen=True)
class _Packing:
    """How stored numbers become values. xarray applies all that it knows of."""

    #: The type that the stored bits are meant to have, which `_Unsigned` changes.
    meant: np.dtype[Any]
    #: The attributes for xarray.
    attributes: dict[str, Any]
    #: Stored values that are missing, besides xarray's `_FillValue`.
    other_fills: list[Any]
    #: The least and the greatest valid value, each as a NumPy number or None.
    valid: tuple[Any, Any]

    @classmethod
    def of(cls, dtype: np.dtype[Any], attributes: Mapping[str, Any], unwritten: Any) -> "_Packing":
        given: dict[str, Any] = {}
        meant = dtype
        unsigned = text_of(attributes.get("_Unsigned", "")).lower()
        if (dtype.kind, unsigned) in (("i", "true"), ("u", "false")):
            given["_Unsigned"] = unsigned
            meant = np.dtype(f"{'u' if unsigned == 'true' else 'i'}{dtype.itemsize}")
        for name in ("scale_factor", "add_offset"):
            for number in _numbers(attributes, name)[:1]:
                given[name] = np.float64(number)

        declared = [*_numbers(attributes, "_FillValue"), *_numbers(attributes, "missing_value")]
        if unwritten is not None:
            declared.append(unwritten)
        fills = []
        for fill in declared:
            # A fill is compared in the array's own precision: -9999.9 differs between the floats.
            with np.errstate(over="ignore", invalid="ignore"):
                stored = np.asarray(fill).astype(dtype)
            is_exact = dtype.kind == "f" or fill in (stored, stored.view(meant))
            if is_exact and not np.isnan(stored) and stored not in fills:
                fills.append(stored[()])
        if fills:
            given["_FillValue"] = fills[0]

        limits = _numbers(attributes, "valid_range")
        if len(limits) != 2:
            limits = [
                next(iter(_numbers(attributes, name)), None) for name in ("valid_min", "valid_max")
            ]
        return cls(meant, given, fills[1:], (limits[0], limits[1]))

    def unpack(self, stored: NDArray[Any]) -> NDArray[Any]:
        stored = np.asarray(stored, stored.dtype.newbyteorder("="))
        values = stored
        if self.attributes:
            variable = xr.Variable("value", stored.ravel(), self.attributes)
            unpacked = decode_cf_variable("", variable, decode_times=False, decode_timedelta=False)
            values = unpacked.values.reshape(stored.shape)
        invalid = [stored == fill for fill in self.other_fills]
        for limit, is_beyond in zip(self.valid, (np.less, np.greater), strict=True):
            if limit is not None:
                invalid.append(is_beyond(*self._comparable(stored, values, limit)))
        if not invalid:
            return values
        floats = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        return np.where(np.logical_or.reduce(invalid), np.nan, floats)

    def _comparable(
        self, stored: NDArray[Any], values: NDArray[Any], limit: Any
    ) -> tuple[Any, Any]:
        """The numbers that a limit applies to, and the limit in their type."""
        if stored.dtype.kind == "f":
            with np.errstate(over="ignore"):
                return stored, limit.astype(stored.dtype)
        if limit.dtype.kind == "f":
            # On packed integers, a limit that is a float is in the units of the unpacked values.
            return values.astype(limit.dtype), limit
        if limit.astype(stored.dtype) == limit:
            limit = limit.astype(stored.dtype).view(self.meant)
        return stored.view(self.meant), limit


def _numbers(attributes: Mapping[str, Any], name: str) -> list[Any]:
    """The numbers in an attribute, which some programs store as text."""
    values = np.ravel(attributes.get(name, []))
    if values.dtype.kind in "biuf":
        return list(values)
    try:
        return [np.float64(text_of(value)) for value in values]
    except ValueError:
        raise ValueError(f"its attribute {name} is {attributes[name]!r}, not a number") from None
