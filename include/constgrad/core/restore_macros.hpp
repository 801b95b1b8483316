// Gives back the macros that hide_macros.hpp set aside. It has no include guard.

#ifdef CONSTGRAD_MACROS_ARE_HIDDEN
#pragma pop_macro("CONSTGRAD_MACROS_ARE_HIDDEN")

#pragma pop_macro("I")

#pragma pop_macro("Above")
#pragma pop_macro("Always")
#pragma pop_macro("Below")
#pragma pop_macro("Bool")
#pragma pop_macro("Complex")
#pragma pop_macro("Convex")
#pragma pop_macro("False")
#pragma pop_macro("Mask")
#pragma pop_macro("None")
#pragma pop_macro("NoValue")
#pragma pop_macro("Opposite")
#pragma pop_macro("Status")
#pragma pop_macro("Success")
#pragma pop_macro("True")
#pragma pop_macro("Unsorted")

#pragma pop_macro("box")
#pragma pop_macro("columns")
#pragma pop_macro("lines")

#pragma pop_macro("major")
#pragma pop_macro("minor")
#pragma pop_macro("direct")
#pragma pop_macro("opaque")

#pragma pop_macro("emit")
#pragma pop_macro("foreach")
#pragma pop_macro("forever")
#pragma pop_macro("signals")
#pragma pop_macro("slots")

#pragma pop_macro("far")
#pragma pop_macro("interface")
#pragma pop_macro("max")
#pragma pop_macro("min")
#pragma pop_macro("near")
#pragma pop_macro("small")

#pragma pop_macro("check")
#pragma pop_macro("require")
#pragma pop_macro("verify")

#pragma pop_macro("Abs")
#pragma pop_macro("Max")
#pragma pop_macro("Min")
#pragma pop_macro("Entry")
#pragma pop_macro("Imag")
#pragma pop_macro("fetch")
#endif
