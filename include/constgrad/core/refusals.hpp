// Every compile-time error text. The culprits travel as template arguments, which compilers print.
#pragma once

namespace constgrad::detail {

template <class...> inline constexpr bool never = false;

// The assertion is in a function that is named but never run. In the class, Clang would drop every caller as invalid,
// and a second error would follow. GCC would put that function off until after the caller's own errors, unless its type
// is deduced.
#if defined(__clang__) || defined(__NVCC__)
#define CONSTGRAD_NO_RESULT void
#else
#define CONSTGRAD_NO_RESULT auto
#endif
#define CONSTGRAD_REFUSAL(Name, text)                                                                    \
  template <class... Culprit> struct Name {                                                              \
    static constexpr CONSTGRAD_NO_RESULT say() { static_assert(never<Culprit...>, "constgrad: " text); } \
  }

CONSTGRAD_REFUSAL(IntegerArgument,
                  "cannot differentiate an integer dtype. Pass a floating value (3.0, not 3), differentiate another "
                  "argument, or declare a member that is data as cg::Frozen<T>.");
CONSTGRAD_REFUSAL(IntegerResult,
                  "cannot differentiate a result of integer dtype. Return a floating value, or wrap it in cg::aux.");
CONSTGRAD_REFUSAL(IntegerOnThePath,
                  "the derivative passes through a cast to an integer dtype. If you mean a zero derivative, apply "
                  "cg::floor or cg::stop_gradient before the cast.");
CONSTGRAD_REFUSAL(NoGradientFor,
                  "no gradient registered for an op that the derivative passes through, on these dtypes. Specialise "
                  "cg::Gradient for it, or wrap its input in cg::stop_gradient. On a tape, pass it the Var's value().");
CONSTGRAD_REFUSAL(RuleMisfit,
                  "a gradient rule returns the wrong number of entries, or one of the wrong shape. Return one entry "
                  "for each input, shaped like it.");
CONSTGRAD_REFUSAL(NotLinear,
                  "forward mode transposes a vjp rule, and this one is not linear in its cotangent. Make it linear, "
                  "give the op a jvp rule, or use reverse mode.");
CONSTGRAD_REFUSAL(ShapeMisfit,
                  "the fixed shapes of these operands do not fit this op. Check their extents, ranks and axes, which "
                  "are printed beside this error. Only cg::Tensor and .tensor() broadcast.");
CONSTGRAD_REFUSAL(ConstantMisfit,
                  "a constant index, slice or extent does not fit a fixed shape. Check the bounds given to the op "
                  "that is named beside this error.");
CONSTGRAD_REFUSAL(ColumnMeetsMatrix,
                  "the shape of an Eigen column never stretches against a matrix. Say which way with m.colwise() or "
                  "m.rowwise(), or broadcast with .tensor().");
CONSTGRAD_REFUSAL(MatrixTimesArray,
                  "`*` between a matrix and an array or tensor, or `/` by a matrix, could mean two things. Convert "
                  "with .matrix() or .array(), or call cg::matmul, cg::mul or cg::div.");
CONSTGRAD_REFUSAL(ArrayFunctionOfMatrix,
                  "in Eigen this member of a matrix is a matrix function, such as cg::expm, cg::logm or cg::sqrtm. "
                  "For the entrywise one, call it on .array().");
CONSTGRAD_REFUSAL(MixedPrecision, "two floating precisions meet. Convert one of them with cg::cast<T>(x).");
CONSTGRAD_REFUSAL(UnsupportedDtype,
                  "this op is not defined for these dtypes. Convert the operands with cg::cast<T>(x), or with "
                  "cg::real or cg::abs if they are complex.");
CONSTGRAD_REFUSAL(NotRealScalar,
                  "cg::grad needs a function that returns a real scalar. Reduce the result with cg::sum, take "
                  "cg::real of it, or use cg::vjp or cg::jacobian.");
CONSTGRAD_REFUSAL(ComplexJacobian,
                  "a Jacobian or Hessian needs real arguments and results. Pass the real and imaginary parts "
                  "separately, or use cg::vjp or cg::jvp.");
CONSTGRAD_REFUSAL(Captures,
                  "the function captures data, which the compiler cannot see. Wrap it in cg::untraced, or pass the "
                  "data as arguments, or attach it with cg::bind. Capture other functions by value. Only the body of a "
                  "loop, a branch or a batch inside a traced function may capture handles.");
CONSTGRAD_REFUSAL(AssignToCapture,
                  "the body of a loop, a branch or a batch assigns to a variable that it captured. A body is recorded "
                  "once, so that would not happen at each step. Make the variable part of the state or the result.");
CONSTGRAD_REFUSAL(NothingTraced,
                  "a body captures, but neither its operands nor its result depend on the function's arguments. Pass "
                  "the numbers that it captures as its last arguments, or use a plain C++ loop.");
CONSTGRAD_REFUSAL(NotConstexpr,
                  "the function builds an Eigen object or calls something that is not constexpr, or is far past the "
                  "limit of 8,000 nodes or Clang's -fconstexpr-steps. Wrap it in cg::untraced. Or mark helpers "
                  "constexpr, use cg::vector and cg::matrix for Eigen objects, cg::sqrt and its like on plain numbers, "
                  "and cg::for_loop for long loops. Use the result of a loop whose body captures. Define "
                  "CONSTGRAD_SHOW_NOT_CONSTEXPR to have the compiler point at the call. If an error comes before this "
                  "one, mend that first.");
CONSTGRAD_REFUSAL(TooManyNodes,
                  "the function or its derivative is past the limit of 8,000 nodes, where an op on arrays counts as 4, "
                  "or past what this compiler's budget can plan. A C++ loop is unrolled: write it with cg::for_loop, "
                  "cg::scan or cg::vmap. Or wrap the function in cg::untraced.");
CONSTGRAD_REFUSAL(NotGeneric,
                  "the function cannot be called on traced values. Give it auto parameters, one for each argument. If "
                  "an error comes before this one, mend that first.");
CONSTGRAD_REFUSAL(NotGenericInScalar,
                  "cg::untraced needs a function that takes these arguments with any scalar type. Make it a "
                  "template of its scalar, or give it auto parameters. Integers and cg::Frozen values stay plain.");
CONSTGRAD_REFUSAL(UntracedValue,
                  "untraced code takes and returns real scalars, Eigen objects, quaternions, std::array and "
                  "std::vector, or tuples of those. Pass the parts of a complex value separately.");
CONSTGRAD_REFUSAL(ComplexSolver,
                  "Eigen's SVD, SparseQR and iterative solvers would lose derivatives of complex Vars or duals. Use "
                  "cg::svd or a direct solver, or write the problem in real and imaginary parts.");
CONSTGRAD_REFUSAL(EarlierComplexCall,
                  "std::pow, std::log or std::log10 gets a complex Var or dual in code that comes before constgrad, "
                  "and could lose a derivative. Include constgrad first, or call it with no namespace.");
CONSTGRAD_REFUSAL(NotSquareSystem,
                  "cg::implicit needs one real floating value for the solution, and as many equations as it has "
                  "entries, in its dtype. Join several unknowns or equations with cg::vector.");
CONSTGRAD_REFUSAL(BranchOnValue,
                  "a traced value has no number yet, so it cannot decide an `if` or a loop, or become a plain "
                  "number. Wrap the function in cg::untraced, or choose with cg::where or cg::cond, and loop with "
                  "cg::for_loop or cg::while_loop.");
CONSTGRAD_REFUSAL(NumberAccumulates,
                  "a plain number cannot hold a traced value. Declare the variable as a handle, such as "
                  "`decltype(x) total = 0`.");
CONSTGRAD_REFUSAL(AssignToPart,
                  "cannot assign to a temporary, or to a part of a value that is const or a temporary: the write would "
                  "be lost. Copy the value into a variable that is not const, and assign to a part of that.");
CONSTGRAD_REFUSAL(ViewOrCopy,
                  "a part or an expression has a name, and it or its source is read after the other was written to. In "
                  "Eigen they would change together, but a handle is a copy. If you mean a copy, add .eval() where it "
                  "is named. Otherwise write to the source itself, as in m.col(j) /= 2, and take the part again.");
CONSTGRAD_REFUSAL(LinearIndexByRows,
                  "m(i) counts the entries of a matrix in its order of storage, and here a matrix is row-major or "
                  "transposed. Write m(i, j), or m.reshaped()(i) to count down the columns.");
CONSTGRAD_REFUSAL(EigenInTrace,
                  "an Eigen object cannot be built inside a traced function. Write cg::vector(x, y, z), cg::zeros<3>() "
                  "or cg::eye<3>(), or decltype(m)::Identity() and its like. Or pass the object as an argument.");
CONSTGRAD_REFUSAL(NoMemory,
                  "a traced value has no memory, and so no data(), strides or order of storage. In place of a pointer "
                  "or a Map, index it, or take its segment(), block() or reshaped().");
CONSTGRAD_REFUSAL(RandomEntries,
                  "a traced function cannot draw random numbers. Draw them outside, and pass them as an argument.");
CONSTGRAD_REFUSAL(IndexByPointer,
                  "the index of an extreme is a traced value, which a plain integer cannot hold. Take it from "
                  "cg::argmin or cg::argmax.");
CONSTGRAD_REFUSAL(BadPosition,
                  "an argument index is not the position of an argument, or is repeated. Positions count from 0, and "
                  "leave out cotangents and tangents.");
CONSTGRAD_REFUSAL(ReturnsNothing,
                  "the function returns nothing, and what it assigns to its parameters does not reach the caller. "
                  "Return the result. A loop's step returns the new state.");
CONSTGRAD_REFUSAL(UnsupportedValue,
                  "this type cannot be an argument or a result. Use a scalar, an Eigen object, a cg::Tensor, a "
                  "contiguous std container, or a tuple or struct template of those. Inside a traced function, data "
                  "must come from the arguments.");
CONSTGRAD_REFUSAL(OpaqueStruct,
                  "a traced function cannot read this struct. Make it an aggregate template, as in `template <class T> "
                  "struct S { T mass; Eigen::Vector3<T> axis; }`, whose members are all T, or std::arrays, Eigen "
                  "objects or such structs of T. Pass any other member as an argument of its own.");
CONSTGRAD_REFUSAL(BatchAxes,
                  "cg::vmap needs an axis or cg::shared for each argument, and at least one axis. An Eigen matrix must "
                  "name its axis: 0 to map over its rows, or 1 over its columns.");
CONSTGRAD_REFUSAL(BadThreadCount,
                  "the number of threads is negative, or past the limit of 4,096. Give cg::Threads the number of "
                  "cores, or no number to leave it to OpenMP.");
CONSTGRAD_REFUSAL(NoSuchMember, "the struct has no member of this name. Use one that is listed in its Hana macro.");
CONSTGRAD_REFUSAL(OutputMisfit,
                  "the output of into() does not have the result's dtypes and shapes. Give one writable object for "
                  "each result, in a std::tie if there are several.");
CONSTGRAD_REFUSAL(StructureMisfit,
                  "these values must have the same structure and shapes: a cotangent as its result, a tangent as its "
                  "argument, a loop's new state as its old one, and one branch's result as the other's.");
CONSTGRAD_REFUSAL(NotASource,
                  "a tape differentiates a cg::Var in a cg::Var or a cg::Variable, or in a structure of them. Pass "
                  "what tape.watch() returned, and not the plain value. Give a cotangent to tape.vjp().");
CONSTGRAD_REFUSAL(NotOnFirstTape,
                  "a custom gradient that holds data or takes plain values maps plain values to plain values, and "
                  "gives a first derivative on a tape only. Use cg::gradients_function, or cg::untraced at run-time "
                  "sizes, and pass each Var as an argument. Or write both functions generic, with no capture.");
CONSTGRAD_REFUSAL(MixedDuals,
                  "duals meet only plain values, and duals of their own type or of one that it is made of. Give every "
                  "operand the same cg::Dual type.");
CONSTGRAD_REFUSAL(NotSolverScalar,
                  "an objective or an element's energy must be one real scalar, in double. Reduce the "
                  "result with cg::sum, or convert it with cg::cast<double>.");
CONSTGRAD_REFUSAL(NotSolverColumn,
                  "residuals, constraints and right-hand sides must be one scalar or column, in double. "
                  "Join the parts with cg::vector, or flatten a matrix with cg::reshape<-1>.");
CONSTGRAD_REFUSAL(ResidualsNotFixed,
                  "an element must return a fixed number of residuals. Use data of fixed size, or take "
                  "cg::head<N> of the result.");
CONSTGRAD_REFUSAL(StateMisfit,
                  "the right-hand side must have the shape of the state. Return one entry for each of its "
                  "entries.");

#undef CONSTGRAD_REFUSAL
#undef CONSTGRAD_NO_RESULT

}  // namespace constgrad::detail
