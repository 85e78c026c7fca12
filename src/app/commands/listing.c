#include "app/commands/listing.h"

#include "app/report/summary.h"
#include "app/report/text.h"
#include "file/inspect.h"
#include "runtime/devices.h"

#include <string.h>

static void print_survey(FILE *out, const Survey *survey, int ranks_placed)
{
    for (int i = 0; i < survey->device_count; i++) {
        const DeviceInfo *device = &survey->devices[i];
        fprintf(out, "device %d: %s\n  %s of %s; %d compute unit%s, %s, %s, %s kernels\n", device->index,
                device->name, device->is_gpu ? "GPU" : "CPU", device->platform, device->compute_units,
                plural(device->compute_units), phrase_bytes((double)device->memory_bytes).text,
                device->has_double ? "double precision" : "single precision only",
                family_name(device->family));
    }
    if (ranks_placed > 0)
        fputc('\n', out);
    for (int rank = 0; rank < ranks_placed; rank++) {
        const Placement *placement = &survey->placements[rank];
        print_placement(out, rank, placement->host, &placement->device);
    }
}

Status list_devices(Session *session, const Command *command)
{
    Survey survey = {0};
    const Status status = devices_survey(&session->cx, command->choice, &survey);
    if (session->rank == 0)
        print_survey(session->out, &survey, status == STATUS_OK ? session->ranks : 0);
    survey_destroy(&survey);
    return status;
}

typedef struct {
    FILE *out;
    const char *file;
    int rows;
} Table;

static void print_row(FILE *out, const char *name, const char *shape, const char *type, const char *writer,
                      const char *order)
{
    const char *const cells[] = {name, shape, type, writer};
    static const int widths[] = {22, 14, 11, 15};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        const char *cell = *cells[i] ? cells[i] : "-";
        print_plain(out, cell);
        fprintf(out, "%*s  ", (int)index_max(widths[i] - (Index)strlen(cell), 0), "");
    }
    print_plain(out, *order ? order : "-");
    fputc('\n', out);
}

static void show_listing(void *listener, const Listing *listing)
{
    Table *table = listener;
    if (table->rows++ == 0)
        print_row(table->out, "name", "shape", "type", "writer", "order");
    print_row(table->out, *listing->name ? listing->name : table->file, listing->shape, listing->type,
              listing->writer, listing->order);
    if (!*listing->remark)
        return;
    fputs(listing->is_readable ? "    " : "    not readable: ", table->out);
    print_plain(table->out, listing->remark);
    fputc('\n', table->out);
}

Status list_matrices(Session *session, const Command *command)
{
    Table table = {session->out, command->operands[0], 0};
    if (session->rank == 0 &&
        inspect_file(&session->fault, table.file, command->files.order, text_options(&command->files, 0, 1),
                     show_listing, &table) == STATUS_OK &&
        table.rows == 0)
        fputs("no matrices\n", table.out);
    return session_agree(session);
}
