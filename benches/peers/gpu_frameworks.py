"""JAX, PyTorch, CuPy and NumPy behind one interface, so that a formula is written once for all."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from peers.inputs import Array

Tensor = Any
State = tuple[Tensor, ...]
Index = int | slice | tuple[Any, ...]
# Takes the number of the step, the state and any further arrays.
Step = Callable[..., State]


@dataclass(frozen=True)
class Call:
    # Gives the arguments afresh, outside of the timing.
    arguments: Callable[[], list[Any]]
    function: Callable[..., Any]
    input_bytes: int


class NumPy:
    """Runs each operation as it comes, on the CPU."""

    xp: ModuleType = np

    def send(self, array: Array) -> Tensor:
        return array

    def fetch(self, tensor: Tensor) -> Array:
        return np.asarray(tensor)

    def copy(self, tensor: Tensor) -> Tensor:
        return tensor.copy()

    def wait(self, result: object) -> None:
        """Until the device has computed it."""

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def put(self, tensor: Tensor, index: Index, value: Tensor) -> Tensor:
        """May change `tensor` itself."""
        tensor[index] = value
        return tensor

    def erf(self, tensor: Tensor) -> Tensor:
        return np.vectorize(math.erf, [tensor.dtype])(tensor)

    def bins(self, index: Tensor, count: int, weights: Tensor = None) -> Tensor:
        return self.xp.bincount(index, weights, count)

    def formula(self, function: Callable[..., Any], *arrays: Array) -> Call:
        tensors = [self.send(array) for array in arrays]
        return Call(lambda: tensors, self.compile(function), sum(array.nbytes for array in arrays))

    def steps(
        self, step: Step, count: int, state: tuple[Array, ...], *arrays: Array, result: Callable[[State], Tensor]
    ) -> Call:
        first, tensors = [self.send(array) for array in state], [self.send(array) for array in arrays]
        # Second buffers and zeros are no inputs.
        inputs = {id(array): array.nbytes for array in (*state, *arrays) if array.any()}
        return Call(
            lambda: [tuple(map(self.copy, first)), *tensors], self._loop(step, count, result), sum(inputs.values())
        )

    def _loop(self, step: Step, count: int, result: Callable[[State], Tensor]) -> Callable[..., Any]:
        compiled = self.compile(step)

        def loop(state: State, *tensors: Tensor) -> Tensor:
            for number in range(count):
                state = compiled(number, state, *tensors)
            return result(state)

        return loop


class CuPy(NumPy):
    def __init__(self) -> None:
        import cupy

        self.xp = cupy

    def send(self, array: Array) -> Tensor:
        return self.xp.asarray(array)

    def fetch(self, tensor: Tensor) -> Array:
        return np.asarray(self.xp.asnumpy(tensor))

    def wait(self, result: object) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def erf(self, tensor: Tensor) -> Tensor:
        from cupyx.scipy.special import erf

        return erf(tensor)


class Torch(NumPy):
    def __init__(self, device: str) -> None:
        import torch

        self.xp, self._device = torch, device
        torch.set_default_device(device)

    def send(self, array: Array) -> Tensor:
        return self.xp.tensor(array, device=self._device)

    def fetch(self, tensor: Tensor) -> Array:
        return np.asarray(self.xp.as_tensor(tensor).cpu())

    def copy(self, tensor: Tensor) -> Tensor:
        return tensor.clone()

    def wait(self, result: object) -> None:
        if self._device == "cuda":
            self.xp.cuda.synchronize()

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = self.xp.compile(function)
        return compiled

    def erf(self, tensor: Tensor) -> Tensor:
        return tensor.erf()


class Jax(NumPy):
    def __init__(self, device: str) -> None:
        import jax

        jax.config.update("jax_platforms", device)
        jax.config.update("jax_enable_x64", True)
        # By default a product of Floats keeps only ten bits of each factor.
        jax.config.update("jax_default_matmul_precision", "highest")
        self.xp, self._jax = jax.numpy, jax

    def send(self, array: Array) -> Tensor:
        return self._jax.device_put(array)

    def copy(self, tensor: Tensor) -> Tensor:
        return tensor

    def wait(self, result: object) -> None:
        self._jax.block_until_ready(result)

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.compile_for(function, [])

    def compile_for(self, function: Callable[..., Any], constants: list[int]) -> Callable[..., Any]:
        """`constants` are the positions of the arguments whose values the code may depend on."""
        compiled: Callable[..., Any] = self._jax.jit(function, static_argnums=constants)
        return compiled

    def put(self, tensor: Tensor, index: Index, value: Tensor) -> Tensor:
        return tensor.at[index].set(value)

    def erf(self, tensor: Tensor) -> Tensor:
        return self._jax.lax.erf(tensor)

    def bins(self, index: Tensor, count: int, weights: Tensor = None) -> Tensor:
        return self.xp.bincount(index, weights, length=count)

    def _loop(self, step: Step, count: int, result: Callable[[State], Tensor]) -> Callable[..., Any]:
        def loop(state: State, *tensors: Tensor) -> Tensor:
            return result(self._jax.lax.fori_loop(0, count, lambda at, now: step(at, now, *tensors), state))

        return self.compile(loop)


Framework = NumPy
