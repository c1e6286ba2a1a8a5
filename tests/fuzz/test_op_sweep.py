"""Seeded, quick passes over PyTorch's OpInfo database."""

import sys
import traceback
import types
import unittest

import op_sweep
import path_sweep
import pytest
import range_sweep
import torch
import transform_sweep

SHARDS = 8


@pytest.fixture(scope="module")
def operators():
    # The database needs expecttest only as a base class.
    stand_in = types.SimpleNamespace(TestCase=unittest.TestCase, __spec__=None)
    sys.modules.setdefault("expecttest", stand_in)
    # Importing the database forbids changing backend flags, which other tests do.
    with torch.backends.__allow_nonbracketed_mutation():
        from torch.testing._internal import common_methods_invocations as database

    lists = (database.foreach_unary_op_db, database.foreach_binary_op_db)
    lists += (database.foreach_pointwise_op_db, database.foreach_reduce_op_db)
    return [*database.op_db, *(op for ops in (*lists, database.foreach_other_op_db) for op in ops)]


@pytest.fixture(autouse=True)
def no_stack_walks(operators, monkeypatch):
    """Drawing samples and seeding both read the stack, which would take most of a sweep's time."""
    monkeypatch.setattr("torch.testing._internal.opinfo.core.extract_test_fn", lambda: None)
    monkeypatch.setattr(traceback, "format_stack", list)


def assert_no_faults(kind, operators, device):
    ops = [op for op in operators if torch.float32 in op.supported_dtypes(device)]
    assert len(ops) > 50
    faults = [fault for op in ops for fault in kind.sweep(op, device)]
    assert not faults, "\n".join(faults)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize(
    "kind", [op_sweep, transform_sweep, path_sweep], ids=["dtypes", "transforms", "paths"]
)
def test_no_operator_fails(kind, shard, operators, device):
    assert_no_faults(kind, operators[shard::SHARDS], device)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shard", range(SHARDS))
def test_no_operator_overflows_fp16(shard, operators):
    """Not on CUDA, where a value outside an operator's domain trips a device assertion."""
    assert_no_faults(range_sweep, operators[shard::SHARDS], "cpu")
