// What the functions of one program share: names, record types, tables and support functions.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "transpiler/analysis/effects.hpp"

namespace clary::emit {

struct Options {
    /// In the tuned form, signed arithmetic that is not known to fit goes through unsigned types. In C it
    /// would be undefined, and a compiler could take that as leave to drop a check.
    bool tuned = false;
    manifest::DeviceKind kind = manifest::DeviceKind::Other;  ///< What a tuned form is for.
    std::vector<std::string> includes;
    std::set<std::string, std::less<>> included_names;
};

class Module {
public:
    explicit Module(Options options) : options(std::move(options)) {}

    /// A new name for a function or a table.
    std::string claim(const std::string& wanted);
    bool is_taken(const std::string& name) const {
        return taken_.contains(name) || options.included_names.contains(name);
    }

    /// How a variable of this type is declared: "float4", "__global const float *".
    std::string type_name(const ir::Type& type, bool is_const = false);
    /// How memory holds an element of this type.
    std::string element_name(const ir::Type& type);
    /// A type like this vector's that needs only the alignment of a lane. It is defined on first use.
    std::string unaligned_name(const ir::Type& vector);
    /// A sampler with a linear filter, and this border.
    std::string sampler_name(const manifest::Sampling& sampling);
    /// The name of a table, which is defined on first use.
    const std::string& table_name(const ir::Variable& table);
    /// The name of a support function for operands of these types, which is defined on first use.
    std::string support(std::string_view name, const ir::Type& type, const ir::Type& other);

    void add_function(std::string text) { functions_.push_back(std::move(text)); }
    void enable(const std::string& extension) { extensions_.insert(extension); }
    /// The pragmas, types, tables and support functions so far, each after those that it uses.
    std::vector<std::string> definitions() const;

    std::string finish() const;

    const Options options;
    analysis::MemoryUse memory;
    std::unordered_map<const ir::Function*, std::string> function_names;

private:
    std::string record_name(const manifest::Element& record);
    std::string initialiser(const manifest::Element& element, const char* bytes);

    std::set<std::string> taken_;
    std::set<std::string> extensions_;
    std::vector<std::pair<manifest::Element, std::string>> records_;
    std::unordered_map<const ir::Variable*, std::string> tables_;
    std::set<std::string> supported_;
    std::vector<std::string> definitions_;  ///< Each after those that it uses.
    std::vector<std::string> functions_;
};

/// What stands before the element in a pointer's type: "__global const ".
std::string qualifiers(ir::Space space, bool is_const);
/// A scalar constant. With `exactly`, its C type is its own, as an overloaded function needs.
std::string literal(const ir::Expr& constant, bool exactly);

}  // namespace clary::emit
