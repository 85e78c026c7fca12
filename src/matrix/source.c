#include "matrix/source.h"

#include <inttypes.h>

Position source_position(const SourceInfo *info, Index row, Index column)
{
    char of_row[64] = "", of_column[64] = "";
    if (info->labels.rows)
        label_shorten(label_at(info->labels.rows, row), of_row, sizeof of_row);
    if (info->labels.columns)
        label_shorten(label_at(info->labels.columns, column), of_column, sizeof of_column);
    const bool has_label = *of_row || *of_column;
    Position position;
    snprintf(position.text, sizeof position.text,
             "row %" PRId64 ", column %" PRId64 " (counting from 1)%s%s%s%s%s",
             (info->row_places ? info->row_places[row] : row) + 1,
             (info->column_places ? info->column_places[column] : column) + 1,
             has_label ? ", labelled \"" : "", of_row, *of_row && *of_column ? "\" and \"" : "", of_column,
             has_label ? "\"" : "");
    return position;
}
