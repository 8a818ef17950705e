#include "transpiler/emit/functions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "transpiler/analysis/scopes.hpp"
#include "transpiler/base/words.hpp"
#include "transpiler/emit/expressions.hpp"
#include "transpiler/emit/lines.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/signatures.hpp"
#include "transpiler/ir/spelling.hpp"

namespace clary::emit {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;
using ir::StatementKind;
using ir::VariablePtr;

/// The functions that the printer calls of its own accord, which no variable may hide.
bool is_printers_function(std::string_view name) {
    static const auto prefixes = base::words("convert_ as_ vload vstore get_ atomic_ atom_");
    return name == "min" || name == "max" || name == "select" || name == "printf" ||
           (std::any_of(prefixes.begin(), prefixes.end(),
                        [&](auto prefix) { return name.starts_with(prefix); }) &&
            ir::is_c_function(name));
}

/// `v.x = e`, if the value is the target with one lane replaced.
std::optional<int> replaced_lane(const VariablePtr& target, const ExprPtr& value) {
    if (value->op != Op::Construct || std::ssize(value->args) != value->type.lanes || value->type.is_bool())
        return std::nullopt;
    std::optional<int> replaced;
    for (int lane = 0; lane < value->type.lanes; ++lane) {
        if (ir::same(value->args[lane], ir::lane(ir::read(target), lane))) continue;
        if (replaced) return std::nullopt;
        replaced = lane;
    }
    return replaced;
}

class FunctionPrinter {
public:
    FunctionPrinter(Module& module, const ir::Function& function, const KernelExtras* kernel)
        : module_(module),
          function_(function),
          kernel_(kernel),
          printer_(module),
          scopes_(analysis::find_scopes(function.body)) {
        ir::for_each_statement(function.body, [&](const Statement& statement) {
            if (statement.kind == StatementKind::Barrier || statement.kind == StatementKind::Fence)
                in_scope_.emplace(ir::synchronising_function(statement));
            if (statement.kind == StatementKind::Check) ++checks_;
            if (statement.kind == StatementKind::Atomic && statement.value()->type.bits() < 32)
                has_narrow_atomics_ = true;
        });
        ir::for_each_expr(function.body, [&](const ExprPtr& expr) {
            if (expr->op == Op::Map || expr->op == Op::Call || expr->op == Op::Symbol)
                in_scope_.insert(expr->text);
            if (expr->op == Op::Absolute) in_scope_.insert("abs");
            if (expr->variable && !expr->variable->bytes.empty()) module_.table_name(*expr->variable);
        });
    }

    std::string print(const std::string& name) {
        const std::string head = signature(name);
        if (kernel_ != nullptr && kernel_->rounds_as_written) line("#pragma OPENCL FP_CONTRACT OFF");
        for (const VariablePtr& parameter : function_.parameters) {
            if (kernel_ != nullptr && kernel_->offsets.contains(parameter.get())) {
                line("{} += {};", printer_.names.at(parameter.get()),
                     printer_.print(kernel_->offsets.at(parameter.get())).code);
            }
        }
        for (const VariablePtr& variable : scopes_.in_order) {
            if (printer_.names.contains(variable.get()) || !variable->bytes.empty()) continue;
            const Statement* first = scopes_.of.at(variable.get()).first;
            if (variable->length > 0) {
                declare_storage(*variable);
            } else if (first->kind != StatementKind::For || first->target() != variable) {
                first_mentions_[first].push_back(variable);
            }
        }
        statements(function_.body);
        const bool is_wide = kernel_ != nullptr && kernel_->wants_512_bits;
        return (is_wide ? "#ifdef __clang__\n__attribute__((min_vector_width(512)))\n#endif\n" : "") + head +
               " {\n" + out_ + "}\n";
    }

private:
    template <typename... Arguments>
    void line(std::string_view format, const Arguments&... arguments) {
        const std::string code = fmt::vformat(format, fmt::make_format_args(arguments...));
        out_ += module_.options.tuned ? std::string(4 * depth_, ' ') + code + '\n'
                                      : broken_into_lines(code, 4 * depth_);
    }

    std::string fresh_name(const std::string& wanted) {
        auto [entry, is_new] = stems_.try_emplace(wanted);
        auto& [stem, count] = entry->second;
        if (is_new) {
            stem = ir::identifier(wanted);
            if (ir::is_keyword(stem) || is_printers_function(stem)) stem += '_';
        }
        std::string name = stem;
        while (module_.is_taken(name) || !in_scope_.insert(name).second) {
            name = fmt::format("{}{}{}", stem, stem.ends_with('_') ? "" : "_", ++count + 1);
        }
        declared_.push_back(name);
        return name;
    }

    static std::string declarator(const std::string& type, const std::string& name) {
        return type + (type.ends_with('*') ? "" : " ") + name;
    }

    std::string declaration(const ir::Variable& variable, bool is_parameter = false) {
        const std::string& name = printer_.names[&variable] = fresh_name(variable.name);
        if (variable.cell) return declarator(module_.element_name(variable.type.pointee()), name);
        if (kernel_ != nullptr && kernel_->images.contains(&variable))
            return fmt::format("__read_only image{}d_t {}", kernel_->images.at(&variable), name);
        // A kernel cannot take a bool.
        if (is_parameter && kernel_ != nullptr && variable.type == ir::boolean) return "uchar " + name;
        const bool restricted =
            is_parameter && kernel_ != nullptr && kernel_->restrict_pointers && variable.type.is_pointer();
        return declarator(module_.type_name(variable.type, !module_.memory.written.contains(&variable)),
                          (restricted ? "restrict " : "") + name);
    }

    void declare_storage(const ir::Variable& variable) {
        if (variable.cell) return line("{};", declaration(variable));
        const std::string element =
            points_to_half(variable.type) ? "ushort" : module_.element_name(variable.type.pointee());
        const bool is_local = variable.type.space == ir::Space::Local;
        // An atomic on 8 or 16 bits takes the whole word around them.
        const bool needs_words =
            is_local && has_narrow_atomics_ && ir::size_of(variable.type.pointee()) % 4 != 0;
        line("{}{} {}[{}]{};", is_local ? "__local " : "", element,
             printer_.names[&variable] = fresh_name(variable.name),
             needs_words ? (variable.length + 3) / 4 * 4 : variable.length,
             needs_words ? " __attribute__((aligned(4)))" : "");
    }

    std::string signature(const std::string& name) {
        std::vector<std::string> parameters;
        for (const VariablePtr& parameter : function_.parameters)
            parameters.push_back(declaration(*parameter, true));
        const std::vector<ir::Type>& results = function_.results;
        for (std::size_t index = 0; results.size() > 1 && index < results.size(); ++index) {
            parameters.push_back(
                declarator(module_.type_name(results[index]),
                           "*" + results_.emplace_back(fresh_name(fmt::format("result_{}", index)))));
        }
        const std::string start = declarator(kernel_ != nullptr    ? "__kernel void"
                                             : results.size() == 1 ? module_.type_name(results[0])
                                                                   : "void",
                                             name) +
                                  "(";
        std::string one_line = fmt::format(
            "{}{})", start, parameters.empty() ? "void" : fmt::to_string(fmt::join(parameters, ", ")));
        if (one_line.size() <= 100) return one_line;
        // Each array starts a line, with its extents behind it.
        std::string text = start;
        std::size_t width = 100;
        for (std::size_t index = 0; index < parameters.size(); ++index) {
            const bool breaks = width + parameters[index].size() > 96 ||
                                parameters[index].find('*') != std::string::npos ||
                                (index < function_.parameters.size() && index > 0 &&
                                 function_.parameters[index]->parameter >= 0 &&
                                 function_.parameters[index - 1]->parameter < 0);
            text += (index == 0 ? "" : ",") + std::string(breaks ? "\n    " : " ") + parameters[index];
            width = (breaks ? 4 : width + 2) + parameters[index].size();
        }
        return text + ")";
    }

    /// Declares the variables that the statement is the first to mention, and gives its "target = ".
    std::string introduce(const Statement& statement) {
        const VariablePtr target = statement.targets.size() == 1 && statement.kind != StatementKind::For
                                       ? statement.target()
                                       : nullptr;
        bool declares_target = false;
        if (const auto found = first_mentions_.find(&statement); found != first_mentions_.end()) {
            for (const VariablePtr& variable : found->second) {
                const auto reads_it = [&](const ExprPtr& arg) {
                    return ir::any_expr(arg, [&](const ir::Expr& expr) { return expr.variable == variable; });
                };
                const bool is_read = std::any_of(statement.args.begin(), statement.args.end(), reads_it);
                if (variable == target && !is_read) {
                    declares_target = true;
                } else {
                    // A masked assignment reads its target's other lanes, which must not be indeterminate.
                    line("{}{};", declaration(*variable),
                         module_.options.tuned
                             ? " = " + printer_.loosely(ir::constant(variable->type, 0)).code
                             : "");
                }
            }
        }
        return !target ? ""
                       : (declares_target ? declaration(*target) : printer_.names.at(target.get())) + " = ";
    }

    void assignment(const Statement& statement, const std::string& left) {
        const VariablePtr& target = statement.target();
        const ExprPtr& value = statement.value();
        const std::string& name = printer_.names.at(target.get());
        if (const auto update =
                printer_.update(value, [&](const ExprPtr& operand) { return operand->variable == target; }))
            return line("{} {};", name, *update);
        if (const std::optional<int> lane = replaced_lane(target, value)) {
            return line("{} = {};", printer_.print(ir::lane(ir::read(target), *lane)).code,
                        printer_.loosely(value->args[*lane]).code);
        }
        line("{}{};", left, printer_.loosely(value).code);
    }

    std::string guard_of(const Statement& statement) {
        return ir::is_value(statement.guard(), 1)
                   ? ""
                   : fmt::format("if ({}) ", printer_.print(statement.guard()).code);
    }

    void store(const Statement& statement) {
        const ExprPtr &pointer = statement.pointer(), &index = statement.index(), &value = statement.value();
        const bool is_half = points_to_half(pointer->type),
                   spans = spans_elements(pointer->type, value->type, statement.member);
        if (statement.guard()->type.is_vector()) {
            return line("{}({}, {});", module_.support("masked_store", value->type, value->type),
                        fmt::format("{}, {}", printer_.address(pointer, index).code,
                                    printer_.print(statement.guard()).code),
                        printer_.print(value).code);
        }
        const std::string guard = guard_of(statement);
        if (is_half || (spans && printer_.needs_vload(value->type, statement.aligned))) {
            const std::string stored = printer_.print(value).code,
                              lanes = spans ? std::to_string(value->type.lanes) : "";
            const std::string where =
                spans ? "0, " + printer_.address(pointer, index).code
                      : printer_.loosely(index).code + ", " + printer_.print(pointer).code;
            return line("{}vstore{}{}({}, {});", guard, is_half ? "_half" : "", lanes, stored, where);
        }
        const std::string target = spans ? printer_.vector_at(pointer, index, value->type, statement.aligned)
                                         : printer_.element(pointer, index, statement.member);
        const auto update = printer_.update(value, [&](const ExprPtr& operand) {
            return operand->op == Op::Load && operand->text == statement.member &&
                   std::equal(operand->args.begin(), operand->args.end(), statement.args.begin(), ir::same);
        });
        line("{}{} {};", guard, target, update ? *update : "= " + printer_.loosely(value).code);
    }

    void atomic(const Statement& statement, const std::string& left) {
        const ir::Exprs& args = statement.args;
        const ir::Type& type = statement.value()->type;
        if (type.bits() == 64) {
            module_.enable("cl_khr_int64_base_atomics");
            if (type.is_integer()) module_.enable("cl_khr_int64_extended_atomics");
        }
        const std::string verb(ir::c_name(statement.atomic));
        const std::string name =
            type.is_float() || type.bits() < 32
                ? module_.support("atomic_" + verb, type, type.pointer(statement.pointer()->type.space))
                : (type.bits() == 32 ? "atomic_" : "atom_") + verb;
        // A lane of a vector has no address of its own.
        const ir::MemberPath path =
            ir::split_member(ir::element_of(statement.pointer()->type), statement.member);
        std::string target = "&" + printer_.element(statement.pointer(), statement.index(), path.fields);
        if (path.has_lanes())
            target =
                fmt::format("({}){} + {}", module_.type_name(type.pointer(statement.pointer()->type.space)),
                            target, path.lanes[0]);
        const std::string call =
            fmt::format("{}({}, {})", name, target, printer_.arguments({args.begin() + 3, args.end()}));
        if (left.empty() || ir::is_value(statement.guard(), 1))
            return line("{}{}{};", guard_of(statement), left, call);
        line("{}{} ? {} : 0;", left, printer_.print(statement.guard()).at(Level::Equality), call);
    }

    void invoke(const Statement& statement, const std::string& left) {
        std::vector<std::string> operands;
        for (const ExprPtr& arg : statement.args) operands.push_back(printer_.loosely(arg).code);
        for (const VariablePtr& target : statement.targets) {
            if (statement.targets.size() > 1) operands.push_back("&" + printer_.names.at(target.get()));
        }
        line("{}{}({});", left, module_.function_names.at(statement.function.get()),
             fmt::to_string(fmt::join(operands, ", ")));
    }

    void branch(const Statement& statement, const char* start) {
        const bool inverted = statement.body.empty();
        line("{}if ({}) {{", start,
             printer_.print(inverted ? ir::negation(statement.condition()) : statement.condition()).code);
        nested(inverted ? statement.otherwise : statement.body);
        const ir::Block& otherwise = statement.otherwise;
        if (!inverted && otherwise.size() == 1 && otherwise[0].kind == StatementKind::If &&
            !first_mentions_.contains(otherwise.data()))
            return branch(otherwise[0], "} else ");
        if (!inverted && !otherwise.empty()) {
            line("}} else {{");
            nested(otherwise);
        }
        line("}}");
    }

    /// Whether the statement may keep a float's total from trip to trip of a loop that is about to start.
    bool may_carry_total(const Statement& statement) const {
        const bool stores = statement.kind == StatementKind::Store;
        if (!(stores || statement.kind == StatementKind::Assign)) return false;
        if (!statement.value()->type.is_float() || !statement.value()->type.is_scalar()) return false;
        if (!stores) return printer_.names.contains(statement.target().get());
        return ir::any_expr(statement.value(), [&](const ir::Expr& node) {
            return node.op == Op::Load && ir::same(node.pointer(), statement.pointer());
        });
    }

    /// Intel's CPU runtime puts such a loop into vectors unasked, and then gets `total -= x` wrong.
    void keep_totals_in_order(const Statement& loop) {
        if (!module_.options.tuned || ir::any_statement(loop.body, ir::is_loop) ||
            !ir::any_statement(loop.body, [&](const Statement& one) { return may_carry_total(one); }))
            return;
        out_ += "#ifdef cl_intel_vec_len_hint\n#pragma clang loop vectorize(disable)\n#endif\n";
    }

    void counted_loop(const Statement& loop) {
        const std::size_t outer_names = declared_.size();
        const std::string start = printer_.loosely(loop.start()).code, head = declaration(*loop.target());
        const std::string& counter = printer_.names.at(loop.target().get());
        const auto bound = [&](const ExprPtr& value) {
            return ir::is_constant(value) || value->op == Op::Cast ? printer_.loosely(value)
                                                                   : printer_.print(value);
        };
        const Text stop = bound(loop.stop()), step = bound(loop.step());
        const auto helper = [&](const char* name) {
            return fmt::format("{}({}, {}, {})", module_.support(name, ir::int64, ir::int64), counter,
                               stop.code, step.code);
        };
        const std::string test =
            loop.direction == 0
                ? helper("in_range")
                : fmt::format("{} {} {}", counter, loop.direction > 0 ? "<" : ">", stop.at(Level::Shift));
        const std::string next = ir::is_value(loop.step(), 1)    ? "++" + counter
                                 : ir::is_value(loop.step(), -1) ? "--" + counter
                                 : loop.step_fits || !module_.options.tuned
                                     ? counter + " += " + step.code
                                     : counter + " = " + helper("next_in_range");
        keep_totals_in_order(loop);
        if (loop.rarely_repeats) line("#pragma unroll 1");
        line("for ({} = {}; {}; {}) {{", head, start, test, next);
        nested(loop.body);
        line("}}");
        close_scope(outer_names);
    }

    void leave(const Statement& statement) {
        if (statement.args.size() == 1) return line("return {};", printer_.loosely(statement.args[0]).code);
        for (std::size_t index = 0; index < statement.args.size(); ++index)
            line("*{} = {};", results_[index], printer_.loosely(statement.args[index]).code);
        if (&statement != &function_.body.back()) line("return;");
    }

    void check(const Statement& statement) {
        std::vector<std::string> values;
        for (std::size_t index = 1; index < statement.args.size(); ++index)
            values.push_back(printer_.loosely(statement.args[index]).code);
        // A call costs a GPU many registers. Many copies of the report cost its compiler much time.
        const bool is_inline = module_.options.kind == manifest::DeviceKind::Gpu && checks_ <= 32;
        line("if ({}) {}({}, {}, {}, {});", printer_.print(ir::negation(statement.condition())).code,
             module_.support(is_inline ? "report" : "report_apart", ir::int64, ir::int64),
             printer_.names.at(kernel_->fault_record.get()), printer_.names.at(kernel_->fault_token.get()),
             kernel_->site_of(statement), fmt::to_string(fmt::join(values, ", ")));
    }

    void print_statement(const Statement& statement) {
        const std::string left = introduce(statement);
        switch (statement.kind) {
            case StatementKind::Assign: return assignment(statement, left);
            case StatementKind::Store: return store(statement);
            case StatementKind::Atomic: return atomic(statement, left);
            case StatementKind::If: return branch(statement, "");
            case StatementKind::For: return counted_loop(statement);
            case StatementKind::While:
                keep_totals_in_order(statement);
                line("while ({}) {{", printer_.print(statement.condition()).code);
                nested(statement.body);
                return line("}}");
            case StatementKind::Break: return line("break;");
            case StatementKind::Continue: return line("continue;");
            case StatementKind::Return: return leave(statement);
            case StatementKind::Invoke: return invoke(statement, left);
            case StatementKind::External:
                return line("{}{}({});", left, statement.text, printer_.arguments(statement.args));
            case StatementKind::Barrier:
            case StatementKind::Fence:
                return line("{}({});", ir::synchronising_function(statement),
                            printer_.arguments(statement.args));
            case StatementKind::Print:
                return line("printf({}{}{});", ir::string_literal(statement.text),
                            statement.args.empty() ? "" : ", ", printer_.arguments(statement.args));
            case StatementKind::Check: return check(statement);
            case StatementKind::Collective:
            case StatementKind::Pending:
                throw std::logic_error("a statement that C lacks reached the printer");
        }
    }

    void statements(const ir::Block& block) {
        for (const Statement& statement : block) print_statement(statement);
    }

    void nested(const ir::Block& block) {
        const std::size_t outer_names = declared_.size();
        ++depth_;
        statements(block);
        --depth_;
        close_scope(outer_names);
    }

    void close_scope(std::size_t outer_names) {
        for (; declared_.size() > outer_names; declared_.pop_back()) in_scope_.erase(declared_.back());
    }

    Module& module_;
    const ir::Function& function_;
    const KernelExtras* kernel_;
    ExpressionPrinter printer_;
    analysis::Scopes scopes_;
    std::unordered_map<const Statement*, std::vector<VariablePtr>> first_mentions_;
    std::unordered_map<std::string, std::pair<std::string, int>> stems_;
    std::unordered_set<std::string> in_scope_;
    std::vector<std::string> declared_;
    std::vector<std::string> results_;
    std::string out_;
    std::size_t depth_ = 1;
    int checks_ = 0;
    bool has_narrow_atomics_ = false;
};

}  // namespace

void add_helper(Module& module, const ir::Function& function) {
    const std::string& name = module.function_names[&function] = module.claim(function.name);
    module.add_function(FunctionPrinter(module, function, nullptr).print(name));
}

void add_kernel(Module& module, const ir::Function& function, const std::string& name,
                const KernelExtras& extras) {
    module.add_function(FunctionPrinter(module, function, &extras).print(name));
}

}  // namespace clary::emit
