/* Names as the source code spells them, for people. SQL, CSV and JSON keep the full ones. */
#ifndef HEAPDB_REPORT_PLAIN_NAMES_H
#define HEAPDB_REPORT_PLAIN_NAMES_H

#include "analysis/class_traits.h"

/* "Lines" for "<Lines>k__BackingField", "quiet" for "StateMachine.<quiet>5__2". */
struct label plain_field(const char *field);
/* For a field that leads out of a collection's insides: "[3]", "[]", "[].key" or "[].value". */
struct label plain_item(const char *collection, const char *field);

/* With its own namespace and short type arguments: "Shop.Cache<string, Order>". What the compiler
 * made reads "async Webhooks.Send" or "closure of Webhooks". Outside its box, the name of an async
 * method's state is like an iterator's, so both read "state of Webhooks.Send". */
struct label plain_class(const char *class);
/* The same, helped by what the snapshot knows of the class. */
struct label plain_class_with(const char *class, struct class_traits traits);
/* Also without its own namespace, unless another class would then read the same: "List<Order>". */
struct label short_class(const char *class, struct class_traits traits);
struct label short_class_by_id(const struct heap *heap, uint32_t class_id);

/* "Shop.History.Orders", "quiet in async ChannelWaits.Pump". `field` may be NULL or empty. */
struct label plain_member(const char *class, const char *field);

/* "Shop.Checkout.Place" for "Shop.Checkout+<Place>d__4.MoveNext"; "Shop.Cart.Add (lambda)". */
struct label plain_method(const char *method);
/* The same as a noun: "lambda in Shop.Cart.Add". */
struct label plain_callee(const char *method);
/* The method that a state machine was made of, in the same words. */
struct label plain_machine(const char *class);
/* "Action → Shop.Session.Renew"; `text` alone if the method is NULL. */
struct label label_with_method(const char *text, const char *method, bool is_full);

/* For what `root_label` or `heap_holder_label` gives: "static Shop.Cache.Entries". */
struct label plain_root(const char *label);
/* For a table: the same, but a long one loses its namespace. */
struct label brief_root(const char *label);

/* Cut in its middle if it is wider. */
struct label label_within(struct label label, size_t width);
/* Quoted and escaped, and followed by "..." unless it is all of the string. */
struct label string_start(const struct string_value *string, size_t most_characters);

#endif
