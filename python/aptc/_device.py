"""Arrays on a GPU or in the simulator, which come and go by DLPack."""

import functools
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

if TYPE_CHECKING:
    from typing_extensions import CapsuleType

    from ._module import Module

# DLPack's numbers for the memory of each device. The first is what results have.
MEMORY = {"cuda": (2, 13), "sim": (12,)}
HOST = (1, 0)
# The owner of an array makes this stream wait for its own, and aptc's stream in turn waits for this one.
LEGACY_DEFAULT_STREAM = 1


class DeviceArray:
    """A dense array on the GPU or in the simulator, as a call gives it if an argument is on that device.

    `torch.from_dlpack`, `cupy.from_dlpack` and `jax.dlpack.from_dlpack` take it without a copy.
    """

    __slots__ = ("__weakref__", "_cells")

    def __init__(self, cells: _native.DeviceCells) -> None:
        self._cells = cells

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._cells.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._cells.dtype)

    @property
    def device(self) -> str:
        return self._cells.device

    def to_numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        array: NDArray[Any] = self._cells.download()
        return array

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device='{self.device}')"

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[Any]:
        raise TypeError("a DeviceArray is not copied to the host implicitly; call .to_numpy()")

    def __dlpack_device__(self) -> tuple[int, int]:
        return MEMORY[self.device][0], 0

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> "CapsuleType":
        """A call returns when its work is done, so no `stream` has to wait."""
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != HOST or copy is False:
                raise BufferError(f"the array is on the device '{self.device}'")
            return self.to_numpy().__dlpack__(max_version=max_version)
        source = _copier(self.ndim, self.device).gathered(self) if copy else self
        return source._cells.capsule(max_version is not None and max_version[0] >= 1)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if self.device != "cuda":
            raise AttributeError("the array is not on a GPU")
        data = (self._cells.address, False)
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": data, "strides": None}


def to_device(array: ArrayLike, device: Literal["cuda", "sim"] | None = None) -> DeviceArray:
    """Copies an array to the device: by default APTC_DEVICE, or "cuda"."""
    host = np.asarray(array)
    if host.ndim == 0:
        raise ValueError("a scalar is passed as it is, and has no place on the device")
    return DeviceArray(_native.DeviceCells.upload(np.require(host, host.dtype.newbyteorder("="), ["C", "A"]), device))


class Borrowed(_native.Tensor):
    """An argument on the device, for the time of a call."""

    device: str
    may_be_changed: bool

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        return np.dtype(super().dtype)

    def dense(self) -> "Borrowed":
        return borrow("a copy", self._copy("gathered"), self.device)

    def write_back(self, cells: Self) -> None:
        if cells is not self:
            self._copy("store", cells)

    def _copy(self, function: str, *others: Self) -> object:
        copy, values, generics = getattr(_copier(self.ndim, self.device), function), [self, *others], [self.dtype.name]
        if copy._misfits(values, generics):
            raise ValueError(f"the strides {self.strides} of an array on the device are those of no slice; pass a copy")
        return copy._run(values, generics)


@functools.cache
def _copier(rank: int, device: str) -> "Module":
    from ._module import Module

    array = f"T[{', '.join(f'n{axis}' for axis in range(rank))}]"
    source = f"""copies {{
        export seq gathered<T>({array} view) : {array} {{ return view }}
        export seq store<T>(inout {array} view, {array} cells) : Void {{ view[:] = cells }}
    }}"""
    # The optimiser might want to work on a view as a whole, and then that would need a copy itself.
    return Module(_native.Program("<copies>", source, target="ptx", device=device, optimise=False))


def borrow(name: str, value: Any, device: str) -> Borrowed:
    """`value` is not on the host."""
    memory, number = value.__dlpack_device__()
    if memory not in MEMORY[device]:
        known = next((f"the device '{own}'" for own in MEMORY if memory in MEMORY[own]), f"DLPack's device {memory}")
        raise TypeError(f"{name} is on {known}, but the function runs on '{device}'")
    if number != 0:
        raise ValueError(f"{name} is on GPU {number}, but aptc uses GPU 0; CUDA_VISIBLE_DEVICES says which that is")
    try:
        capsule = value.__dlpack__(stream=LEGACY_DEFAULT_STREAM, max_version=(1, 0))
    except TypeError:
        # The protocol has this way to meet a library from before its version 1.
        capsule = value.__dlpack__(stream=LEGACY_DEFAULT_STREAM)
    try:
        borrowed = Borrowed(capsule)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    # JAX's arrays never change, but its tensors do not say so.
    is_immutable = type(value).__module__.partition(".")[0] in ("jax", "jaxlib")
    borrowed.device, borrowed.may_be_changed = device, borrowed.is_writable and not is_immutable
    return borrowed
