// The whole public API.
#pragma once

#include "sprat/array.hpp"
#include "sprat/construct.hpp"
#include "sprat/dims.hpp"
#include "sprat/dtype.hpp"
#include "sprat/edges.hpp"
#include "sprat/error.hpp"
#include "sprat/groups.hpp"
#include "sprat/half.hpp"
#include "sprat/io.hpp"
#include "sprat/products.hpp"
#include "sprat/reduce.hpp"
#include "sprat/runtime.hpp"
#include "sprat/scalar.hpp"
#include "sprat/scatter.hpp"
#include "sprat/selection.hpp"
#include "sprat/sparse.hpp"
