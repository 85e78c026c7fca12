/* The tables of `echelon devices` and `echelon inspect`. Both are collective, and rank 0 prints. */
#pragma once

#include "app/session.h"

Status list_devices(Session *session, const Command *command);
Status list_matrices(Session *session, const Command *command);
