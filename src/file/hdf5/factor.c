/* Factors that were taken for a plain matrix would give wrong results that pass every check. HDF5 has no
 * checksum on the texts that tell the two apart, so a file with any sign of factors must have all of them. */
#include "file/hdf5/contents.h"
#include "file/hdf5/variable.h"

#include <math.h>
#include <string.h>

static const char *operation_behind(const char *main_dataset)
{
    if (strcmp(main_dataset, "/LU") == 0)
        return "lu";
    return strcmp(main_dataset, "/U") == 0 || strcmp(main_dataset, "/L") == 0 ? "cholesky" : NULL;
}

/* No probe vouches for the determinant and rcond, but the file holds them twice. */
static bool summary_agrees(hid_t file)
{
    enum { LIMIT = 16 };
    static const struct {
        const char *attribute;
        int at;
    } copies[] = {{"rcond", 1}, {"log_abs_det", 2}, {"det_sign", 3}};
    SCOPED const hid_t dataset = H5Dopen2(file, "/check/summary", H5P_DEFAULT);
    double summary[LIMIT] = {0};
    if (h5_element_count(dataset) > LIMIT ||
        H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, summary) < 0)
        return true; /* whoever needs it will say so */
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        double values[2];
        const int count = h5_number_attribute(file, copies[i].attribute, values, 2);
        for (int k = 0; k < count; k++)
            if (values[k] != summary[copies[i].at + k] &&
                !(isnan(values[k]) && isnan(summary[copies[i].at + k])))
                return false;
    }
    return true;
}

static Status refuse_damage(Reader *reader, const char *parts)
{
    return reader_refuse(
        reader, "this factor file is damaged: %s not as echelon wrote them; factor the matrix again", parts);
}

Status h5_require_whole_factor(Reader *reader, hid_t file)
{
    char operation[sizeof reader->operation], main_dataset[sizeof reader->main_dataset];
    h5_text_attribute(file, "operation", operation, sizeof operation);
    h5_text_attribute(file, "main_dataset", main_dataset, sizeof main_dataset);
    const char *implied = operation_behind(main_dataset);
    const bool is_marked = h5_has_attribute(file, "echelon_format"),
               says_so = implied || strcmp(operation, "lu") == 0 || strcmp(operation, "cholesky") == 0;
    if (!(is_marked && says_so) && !h5_has_link(file, "/check/probes"))
        return STATUS_OK;
    if (!is_marked || !implied || strcmp(operation, implied) != 0 || !h5_has_link(file, main_dataset))
        return refuse_damage(reader, "its attributes or names are");
    if (h5_lacks_listed_part(file, "/check/")) /* some are optional, and would not be missed */
        return refuse_damage(reader, "the datasets under /check are");
    return summary_agrees(file) ? STATUS_OK : refuse_damage(reader, "its determinant and rcond are");
}
