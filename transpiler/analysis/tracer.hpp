// Evaluates expressions as polynomials in index terms.
#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "transpiler/analysis/index_terms.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

struct Fact {
    Polynomial value;
    bool is_zero = false;  ///< If not, it is only known not to be negative.
};

/// What is known of a variable or an expression.
struct Traced {
    Polynomial value;                        ///< For what is no integer, it says only what that depends on.
    std::array<std::vector<Fact>, 2> facts;  ///< Of a bool: when it is false, and when true.
    const ir::Variable* array = nullptr;     ///< Of a pointer, whose value is its offset in that.
};

class Tracer {
public:
    Tracer(const ir::Kernel& kernel, IndexTerms& terms);

    Traced of(const ir::ExprPtr& expr);

    std::unordered_map<ir::VariablePtr, Traced> variables;  ///< The caller keeps them up to date.
    bool may_overflow = false;  ///< Whether it has taken 32-bit arithmetic that may wrap around to be exact.

private:
    using Kind = IndexTerm::Kind;

    Polynomial of_query(ir::Query query, int axis);
    Traced of_variable(const ir::VariablePtr& variable);
    std::optional<Polynomial> arithmetic(const ir::Expr& expr, const std::vector<Polynomial>& values);
    StepRange range_by_form(const ir::Expr& expr, const std::vector<Polynomial>& values);

    IndexTerms& terms_;
    ir::VariableSet written_;
};

}  // namespace clary::analysis
