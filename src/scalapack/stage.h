/* The ranks of a node map each other's stages, so that all of them copy at once. */
#pragma once

#include "scalapack/grid.h"

/* Collective. Gives each computing rank's stage at least so many bytes; false if memory is short. */
bool stage_reserve(Grid *grid, size_t bytes);
/* Local. Whether the node can give each of its ranks so many bytes beside the stages. */
bool stage_leaves_room(const Grid *grid, size_t bytes);
/* Local, but all ranks must. */
void stage_release(Grid *grid);

/* Whether that rank has mapped the stage of that computing rank. Otherwise they exchange messages. */
static inline bool stage_is_reachable(const Grid *grid, int rank, int number)
{
    const int owner = grid->computing[number];
    return rank == owner || (grid->stage.is_shared && grid->members[rank].node == grid->members[owner].node);
}
