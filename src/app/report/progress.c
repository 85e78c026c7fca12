#include "app/report/progress.h"

#include "app/report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };
static const double FIRST_BAR_SECONDS = 1, BAR_INTERVAL = 0.2;
static const double FIRST_LINE_SECONDS = 3, LONGEST_LINE_INTERVAL = 60;
static const char CLEAR_LINE[] = "\r\033[K";

void progress_start(Progress *progress, const Profile *profile, bool is_silent)
{
    const char *terminal = getenv("TERM"), *setting = getenv("ECHELON_PROGRESS_AFTER");
    const bool is_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    const double usual_delay = is_terminal ? FIRST_BAR_SECONDS : FIRST_LINE_SECONDS;
    const double delay = setting ? strtod(setting, NULL) : usual_delay;
    *progress = (Progress){.profile = profile,
                           .is_silent = is_silent,
                           .is_terminal = is_terminal,
                           .due = clock_seconds() + delay,
                           .least_left = is_terminal ? 0 : delay / 3,
                           .interval = is_terminal ? BAR_INTERVAL : FIRST_LINE_SECONDS};
}

static void show(Progress *progress, double share, double rate, double seconds_left)
{
    const bool moves_bytes = strcmp(progress->task, "reading") == 0 || strcmp(progress->task, "writing") == 0;
    const Phrase speed = phrase_rate(rate, moves_bytes ? "B/s" : "FLOP/s");
    const Phrase left = phrase_seconds(seconds_left);
    if (!progress->is_terminal) {
        fprintf(stderr, "%s: %.0f%% done, %s, about %s left\n", progress->task, floor(100 * share),
                speed.text, left.text);
        progress->interval = fmin(2 * progress->interval, LONGEST_LINE_INTERVAL);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(share * BAR_WIDTH));
    fprintf(stderr, "%s%.20s [%-*s] %3.0f%%  %s  %s left", CLEAR_LINE, progress->task, BAR_WIDTH, bar,
            floor(100 * share), speed.text, left.text);
    fflush(stderr);
    progress->has_bar = true;
}

void progress_update(void *listener, const char *task, double done, double total)
{
    Progress *progress = listener;
    const double now = clock_seconds();
    if (done < progress->last_done || strncmp(task, progress->task, sizeof progress->task - 1) != 0) {
        snprintf(progress->task, sizeof progress->task, "%s", task);
        progress->first_time = now;
        progress->first_done = done;
    }
    progress->last_done = done;
    if (progress->is_silent || now < progress->due || done <= progress->first_done || done >= total)
        return;
    const double rate = (done - progress->first_done) / (now - progress->first_time);
    const double seconds_left = (total - done) / rate;
    if (seconds_left < progress->least_left)
        return;
    show(progress, fmax(done / total, 0), rate, seconds_left);
    progress->due = now + progress->interval;
}

void progress_finish(Progress *progress)
{
    if (progress->has_bar)
        fputs(CLEAR_LINE, stderr);
    fflush(stderr);
    progress->has_bar = false;
}
