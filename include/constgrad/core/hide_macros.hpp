// Sets aside other people's macros whose names the library, or a header that it includes, may use as identifiers.
// Each public header includes this first and restore_macros.hpp last. The pair nests, so neither has an include guard.
#include <constgrad/core/requirements.hpp>

#pragma push_macro("CONSTGRAD_MACROS_ARE_HIDDEN")
#undef CONSTGRAD_MACROS_ARE_HIDDEN
#define CONSTGRAD_MACROS_ARE_HIDDEN

// <complex.h>
#pragma push_macro("I")
#undef I

// X11
#pragma push_macro("Above")
#undef Above
#pragma push_macro("Always")
#undef Always
#pragma push_macro("Below")
#undef Below
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("Complex")
#undef Complex
#pragma push_macro("Convex")
#undef Convex
#pragma push_macro("False")
#undef False
#pragma push_macro("Mask")
#undef Mask
#pragma push_macro("None")
#undef None
#pragma push_macro("NoValue")
#undef NoValue
#pragma push_macro("Opposite")
#undef Opposite
#pragma push_macro("Status")
#undef Status
#pragma push_macro("Success")
#undef Success
#pragma push_macro("True")
#undef True
#pragma push_macro("Unsorted")
#undef Unsorted

// curses and <term.h>
#pragma push_macro("box")
#undef box
#pragma push_macro("columns")
#undef columns
#pragma push_macro("lines")
#undef lines

// <sys/sysmacros.h>, <sys/dir.h> and RPC
#pragma push_macro("major")
#undef major
#pragma push_macro("minor")
#undef minor
#pragma push_macro("direct")
#undef direct
#pragma push_macro("opaque")
#undef opaque

// Qt
#pragma push_macro("emit")
#undef emit
#pragma push_macro("foreach")
#undef foreach
#pragma push_macro("forever")
#undef forever
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots

// <windows.h>
#pragma push_macro("far")
#undef far
#pragma push_macro("interface")
#undef interface
#pragma push_macro("max")
#undef max
#pragma push_macro("min")
#undef min
#pragma push_macro("near")
#undef near
#pragma push_macro("small")
#undef small

// Apple's <AssertMacros.h>
#pragma push_macro("check")
#undef check
#pragma push_macro("require")
#undef require
#pragma push_macro("verify")
#undef verify

// PostgreSQL, SuiteSparse and SuperLU
#pragma push_macro("Abs")
#undef Abs
#pragma push_macro("Max")
#undef Max
#pragma push_macro("Min")
#undef Min
#pragma push_macro("Entry")
#undef Entry
#pragma push_macro("Imag")
#undef Imag
#pragma push_macro("fetch")
#undef fetch
