#pragma once

#include "command/operation.h"
