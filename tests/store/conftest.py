import pytest

from tests.deployments import InProcess


@pytest.fixture
def service(tmp_path):
    return InProcess(data_dir=tmp_path / "data")
