// Package validation holds the model against results from outside: the DCQCN
// paper and its fluid model, ns-3, and SONiC's test plans. It has only tests;
// docs/validation.md shows what they measure.
package validation
