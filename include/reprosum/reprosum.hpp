// Reproducible sums on the CPU. Needs the standard library and threads, nothing else.
#pragma once

#include "api/accumulator.hpp"
#include "api/operations.hpp"
#include "api/ranges.hpp"
#include "cpu/engine.hpp"
#include "version.hpp"
