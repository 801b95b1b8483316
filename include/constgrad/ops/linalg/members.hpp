// Eigen's linear-algebra members, on handles.
#pragma once

namespace constgrad::detail::handles {

template <class Self> class LinalgMembers {};

}  // namespace constgrad::detail::handles
