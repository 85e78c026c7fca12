"""Labelled CSV files."""

import csv

import numpy as np


def write_table(path, rows, columns, values):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["", *columns], *([label, *map(float, row)] for label, row in zip(rows, values))])


def read_table(path):
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return [row[0] for row in rows], header[1:], np.array([row[1:] for row in rows], float)
