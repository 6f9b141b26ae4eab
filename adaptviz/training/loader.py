"""Batches as a function of the update number, so that a resumed run sees what a whole one would."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

Batch = dict[str, Tensor]


@dataclass
class _Batches(Dataset[Batch]):
    make: Callable[[int], Batch]

    def __getitem__(self, update: int) -> Batch:
        return self.make(update)


def load_batches(make: Callable[[int], Batch], updates: Iterable[int], workers: int) -> Iterable[Batch]:
    """The batch of each update, in order, prepared ahead by `workers`.

    Workers are processes where those are forked. A spawned process would need a pickled copy of the
    recipe and all its data, so there they are threads.
    """
    if not workers:
        return map(make, updates)
    method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    if method != "fork":
        return _in_threads(make, updates, workers)
    # Its own generator, or it would draw from the one that the resume file restores.
    return DataLoader(
        _Batches(make), batch_size=None, sampler=updates, num_workers=workers, generator=torch.Generator()
    )


def _in_threads(make: Callable[[int], Batch], updates: Iterable[int], workers: int) -> Iterator[Batch]:
    ahead: deque[Future[Batch]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for update in updates:
            ahead.append(pool.submit(make, update))
            if len(ahead) > 2 * workers:
                yield ahead.popleft().result()
        for batch in ahead:
            yield batch.result()


@lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed * 10**4 + epoch))


def shuffled_rows(count: int, seed: int, number: int, size: int) -> Tensor:
    """The rows [size] of batch `number`, from a data set that is shuffled anew for each epoch."""
    epoch, part = divmod(number, max(1, count // size))
    return _order(count, seed, epoch)[part * size : (part + 1) * size]
