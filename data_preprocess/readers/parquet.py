"""Parquet, as hubs serve it. A row is a record, as in JSON."""

from collections.abc import Iterator

from config.preprocessing import Columns
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.readers.archives import check_size
from data_preprocess.readers.records import Records, dialogues_of
from data_preprocess.readers.source import Source

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 128, 128 << 20


def read_parquet(source: Source, columns: Columns, ledger: Ledger) -> Iterator[Dialogue]:
    return dialogues_of(_records(source), source, columns, ledger)


def _records(source: Source) -> Records:
    from pyarrow.parquet import ParquetFile

    with source.binary() as file:
        table = ParquetFile(file)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_size(source.path, sum(sizes := [each.total_byte_size for each in groups]))
        # Every row of a group may repeat one value that is as large as all of the group.
        at_once = min(_ROWS_AT_ONCE, 1 + _BYTES_AT_ONCE // max([1, *sizes]))
        done = unpacked = 0
        for batch in table.iter_batches(at_once):
            source.check_size(batch.nbytes // (4 * len(batch) or 1), done + 1)
            check_size(source.path, unpacked := unpacked + batch.nbytes)
            yield from enumerate(batch.to_pylist(), done + 1)
            done += len(batch)
