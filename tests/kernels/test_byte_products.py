"""The fast tests run this CPU's best product of bytes. Every other that it can run must give the same fit."""

import sys

import pytest

from spark_kmpar.kernels.target import BYTE_PRODUCT, BYTE_PRODUCTS
from tests.slow.processes import CHECKOUT, run

WITH_PRODUCT = """
import sys, zlib, pytest
from spark_kmpar.kernels import target

target.BYTE_PRODUCT = sys.argv[1]
from spark_kmpar import local
from spark_kmpar.kmeans import summarize
from tests.kmeans.embeddings import embeddings, searched_all_rows

assert not pytest.main(["-q", "--tb=short", "-p", "no:cacheprovider", "tests/data/test_bytes.py"])
summarize._MOST_VALUES = 1
fit = local.kmeans(embeddings(width=100), 300, distance="cosine")
assert searched_all_rows(fit.report)
print(zlib.crc32(fit.labels), zlib.crc32(fit.centers))
"""


@pytest.mark.slow
def test_every_product_of_bytes_gives_the_same_fit():
    assert BYTE_PRODUCTS[0] == BYTE_PRODUCT
    outputs = [run(sys.executable, "-c", WITH_PRODUCT, product, cwd=CHECKOUT) for product in BYTE_PRODUCTS]
    assert len({output.strip().splitlines()[-1] for output in outputs}) == 1
