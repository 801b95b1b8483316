// Linear algebra and rotations.
#pragma once
#include <constgrad/ops/linalg/members.hpp>
