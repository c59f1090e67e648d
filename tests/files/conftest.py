import pytest

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files.reader import ReadOptions, read_prices


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as the file `acme.csv`."""

    def read(content, **options):
        path = tmp_path / "acme.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_prices(path, ReadOptions(**options))

    return read


@pytest.fixture
def refusal(read):
    """The message with which a file is refused, after the file's name."""

    def refusal(content, **options):
        with pytest.raises(InputError, match=r"acme\.csv: ") as error:
            read(content, **options)
        return str(error.value).split("acme.csv: ", 1)[1]

    return refusal
