import pytest

from neurofit import read_table


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "file", **options).to_dict(as_series=False)

    return write_and_read


@pytest.fixture
def read_column(read):
    def as_column(*cells, name="x", separator=",", **options):
        rows = [f'"{cell}"{separator}k{number % 2}' for number, cell in enumerate(cells)]
        return read("\n".join([f"{name}{separator}other", *rows]), **options)[name]

    return as_column
