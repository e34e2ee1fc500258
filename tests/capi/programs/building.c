/* Building operations, and asking about their edges, shapes and attrs. */
#include "graphs.h"

static void refusals(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x", TF_FLOAT), n = constant(graph, "n", integer(1));
  TF_Output square = constant(graph, "square", matrix(1, 2, 3, 4));
  TF_Output three = constant(graph, "three", tensor_of(TF_FLOAT, (int64_t[]){3}, 1, (float[3]){0}));
  attempt("a name twice", START(graph, "Neg", "x", x));
  attempt("an unusual name", START(graph, "Neg", "const/0/[1 2]", x));
  attempt("no such op", START(graph, "Absent", "a", x));
  attempt("an attr missing", TF_NewOperation(graph, "Placeholder", "a"));
  attempt("too few inputs", START(graph, "AddV2", "a", x));
  attempt("too many inputs", START(graph, "Neg", "a", x, x));
  attempt("two dtypes", START(graph, "AddV2", "a", x, n));
  attempt("a dtype that is not allowed", START(graph, "Sigmoid", "a", n));
  attempt("two shapes", START(graph, "AddV2", "a", square, three));
  attempt("no such output", START(graph, "Neg", "a", OUT(x.oper, 1)));
  attempt("one input for a list", START(graph, "AddN", "a", x));
  attempt("a value for a reference", START(graph, "Assign", "a", x, x));
  TF_OperationDescription* desc = START(graph, "Neg", "a", x);
  TF_SetAttrType(desc, "T", TF_INT32);
  attempt("an attr against its input", desc);
  desc = START(graph, "MatMul", "a", square, square);
  TF_SetAttrInt(desc, "transpose_a", 1);
  attempt("an attr of another kind", desc);
  desc = START(graph, "MatMul", "a", square, square);
  TF_SetAttrBool(desc, "transpose_a", 1);
  TF_SetAttrBool(desc, "transpose_a", 0);
  attempt("an attr with two values", desc);
  SHOW(count_operations(graph));
  SHOW(TF_GraphOperationByName(graph, "a") == NULL);
  SHOW(TF_GraphOperationByName(graph, "x") == x.oper);
  TF_DeleteGraph(graph);
}

static void edges(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x", TF_FLOAT), w = variable(graph, "w");
  TF_Operation* parts = split(graph, x);
  TF_OperationDescription* desc = TF_NewOperation(graph, "AddN", "sum");
  TF_AddInputList(desc, LIST(OUT(parts, 2), OUT(parts, 0), OUT(parts, 2)), 3);
  TF_AddControlInput(desc, w.oper);
  TF_SetDevice(desc, "/cpu:0");
  TF_Output sum = finish(desc), assign = NODE(graph, "Assign", "assign", w, sum);
  TF_Operation *oper, *found[2];
  for (size_t position = 0; (oper = TF_GraphNextOperation(graph, &position));) print_operation(oper);
  TF_Input consumers[3] = {0};
  SHOW(TF_OperationNumOutputs(parts));
  SHOW(TF_OperationOutputNumConsumers(OUT(parts, 1)));
  SHOW(TF_OperationOutputConsumers(OUT(parts, 2), consumers, 1));
  SHOW(consumers[0].oper == sum.oper && !consumers[1].oper);
  SHOW(TF_OperationNumControlInputs(sum.oper) + 10 * TF_OperationNumControlOutputs(w.oper));
  SHOW(TF_OperationGetControlOutputs(w.oper, found, 2) == 1 && found[0] == sum.oper);
  SHOW(TF_OperationOutputType(w));
  SHOW(TF_OperationOutputType(assign));
  SHOW(TF_OperationInputType((TF_Input){assign.oper, 0}));
  SHOW(TF_OperationInputType((TF_Input){assign.oper, 1}));
  SHOW(TF_OperationInputListLength(sum.oper, "inputs", status));
  SHOW(TF_OperationOutputListLength(parts, "output", status));
  SHOW(TF_OperationInputListLength(sum.oper, "absent", status));
  code("no such argument");
  TF_Buffer* buffer = TF_NewBuffer();
  TF_OperationToNodeDef(sum.oper, buffer, status);
  FIELDS("inputs", buffer, 3);
  TF_GraphToGraphDef(graph, buffer, status);
  code("a buffer in use");
  TF_DeleteBuffer(buffer);
  TF_GraphGetOpDef(graph, "MatMul", buffer = TF_NewBuffer(), status);
  FIELDS("MatMul takes", buffer, 2, 1);
  TF_DeleteBuffer(buffer);
  TF_GraphGetOpDef(graph, "Absent", buffer = TF_NewBuffer(), status);
  code("no such OpDef");
  TF_GraphVersions(graph, buffer, status);
  FIELDS("version", buffer, 1);
  TF_DeleteBuffer(buffer);
  TF_DeleteGraph(graph);
}

static void print_shape(TF_Graph* graph, TF_Output output) {
  int64_t dims[4];
  int rank = TF_GraphGetTensorNumDims(graph, output, status);
  TF_GraphGetTensorShape(graph, output, dims, rank, status);
  printf("rank %d", rank);
  for (int axis = 0; axis < rank; axis++) printf(" %lld ", (long long)dims[axis]);
  code(TF_OperationName(output.oper));
}

static void fold(TF_Graph* graph, TF_Output output) {
  TF_Tensor* value = NULL;
  SHOW(TF_TryEvaluateConstant(graph, output, &value, status));
  print_tensor(TF_OperationName(output.oper), value);
  TF_DeleteTensor(value);
}

static void shapes(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x", TF_FLOAT), c = constant(graph, "c", matrix(1, 2, 3, 4));
  print_shape(graph, x);
  TF_GraphSetTensorShape(graph, x, (int64_t[]){-1, 2}, 2, status);
  print_shape(graph, NODE(graph, "MatMul", "open", x, c));
  TF_GraphSetTensorShape(graph, x, (int64_t[]){3, -1}, 2, status);
  TF_GraphSetTensorShape(graph, x, NULL, -1, status);
  print_shape(graph, x);
  TF_GraphSetTensorShape(graph, x, (int64_t[]){4, 2}, 2, status);
  code("a contradiction");
  TF_GraphGetTensorShape(graph, x, (int64_t[3]){0}, 3, status);
  code("another rank");
  TF_Output size = NODE(graph, "Shape", "size", x);
  print_shape(graph, NODE(graph, "Fill", "filled", size, constant(graph, "one", real(1))));
  print_shape(graph, NODE(graph, "ClipByValue", "composed", x, x, x));
  fold(graph, NODE(graph, "MatMul", "product", c, c));
  fold(graph, size);
  fold(graph, NODE(graph, "Neg", "fed", x));
  TF_OperationDescription* desc = START(graph, "RandomUniform", "random", size);
  TF_SetAttrType(desc, "dtype", TF_FLOAT);
  fold(graph, finish(desc));
  TF_DeleteGraph(graph);
}

static TF_Operation* with_every_attr(TF_Graph* graph) {
  TF_OperationDescription* desc = TF_NewOperation(graph, "NoOp", "all");
  TF_Tensor* tensors[] = {matrix(1, 2, 3, 4), integer(7)};
  const char shape[] = "\x12\x02\x08\x05";
  TF_SetAttrString(desc, "_s", "a\0b", 3);
  TF_SetAttrStringList(desc, "_ss", (const void*[]){"ab", "", "c\0"}, (size_t[]){2, 0, 2}, 3);
  TF_SetAttrInt(desc, "_i", -(1LL << 40));
  TF_SetAttrIntList(desc, "_is", (int64_t[]){1, 2, 3}, 3);
  TF_SetAttrFloat(desc, "_f", 0.1f);
  TF_SetAttrFloatList(desc, "_fs", (float[]){0.5, 2}, 2);
  TF_SetAttrBool(desc, "_b", 1);
  TF_SetAttrBoolList(desc, "_bs", (unsigned char[]){0, 1}, 2);
  TF_SetAttrType(desc, "_t", TF_HALF);
  TF_SetAttrTypeList(desc, "_ts", (TF_DataType[]){TF_BOOL, TF_STRING}, 2);
  TF_SetAttrShape(desc, "_shape", (int64_t[]){-1, 4}, 2);
  TF_SetAttrShape(desc, "_open", NULL, -1);
  TF_SetAttrShapeList(desc, "_shapes", (const int64_t*[]){(int64_t[]){1, -1}, NULL, (int64_t[]){9}},
                      (int[]){2, 0, 1}, 3);
  TF_SetAttrTensorShapeProto(desc, "_proto", shape, 4, status);
  TF_SetAttrTensorShapeProtoList(desc, "_protos", (const void*[]){shape, ""}, (size_t[]){4, 0}, 2, status);
  TF_SetAttrTensor(desc, "_tensor", tensors[0], status);
  TF_SetAttrTensorList(desc, "_tensors", tensors, 2, status);
  TF_SetAttrFuncName(desc, "_func", "name", 4);
  TF_SetAttrValueProto(desc, "_value", "\x18\x2a", 2, status);
  OK();
  TF_SetAttrValueProto(desc, "_damaged", "\xff", 1, status);
  code("a damaged AttrValue");
  TF_SetAttrTensorShapeProto(desc, "_damaged", "\xff", 1, status);
  code("a damaged shape");
  *(float*)TF_TensorData(tensors[0]) = 99;
  TF_DeleteTensor(tensors[0]);
  TF_DeleteTensor(tensors[1]);
  return finish(desc).oper;
}

static void print_metadata(TF_Operation* oper, const char* name) {
  TF_AttrMetadata found = TF_OperationGetAttrMetadata(oper, name, status);
  int has_size = found.type == TF_ATTR_STRING || found.type == TF_ATTR_SHAPE || !found.is_list;
  if (!TF_GetCode(status))
    printf("list %d of %lld, kind %d, size %lld ", found.is_list, (long long)found.list_size,
           found.type, has_size ? (long long)found.total_size : -1);
  code(name);
}

/* Reads an attr with each getter, and prints the codes. */
static void try_getters(TF_Operation* oper, const char* name) {
  int64_t room[16];
  void* any = room;
  TF_Buffer* buffer = TF_NewBuffer();
#define TRY(getter, ...) \
  TF_OperationGetAttr##getter(oper, name, __VA_ARGS__, status), printf("%s ", name), code(#getter)
  TRY(String, any, 8), TRY(StringList, any, any, 0, any, 0), TRY(Int, any), TRY(IntList, any, 0);
  TRY(Float, any), TRY(FloatList, any, 0), TRY(Bool, any), TRY(BoolList, any, 0), TRY(Type, any);
  TRY(TypeList, any, 0), TRY(Shape, any, 0), TRY(ShapeList, any, any, 0, any, 0), TRY(Tensor, any);
  TRY(TensorList, any, 0), TRY(TensorShapeProto, buffer), TRY(TensorShapeProtoList, any, 0);
  TRY(ValueProto, buffer);
  TF_DeleteBuffer(buffer);
}

static void attrs(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Operation* all = with_every_attr(graph);
  const char* names[] = {"_s", "_ss", "_i", "_is", "_f", "_fs", "_b", "_bs", "_t", "_ts", "_shape",
                         "_open", "_shapes", "_proto", "_protos", "_tensor", "_tensors", "_func",
                         "_value", "absent", NULL};
  for (const char** name = names; *name; name++) print_metadata(all, *name);
  SHOW(TF_OperationGetNumAttrs(all));
  try_getters(all, "absent");
  try_getters(all, "_func");
  char text[8] = "zzzzzzz", storage[4];
  void* texts[3];
  size_t lengths[3];
  TF_OperationGetAttrString(all, "_s", text, 8, status);
  SHOW(memcmp(text, "a\0bz", 4));
  TF_OperationGetAttrStringList(all, "_ss", texts, lengths, 3, storage, 4, status);
  SHOW(memcmp(texts[0], "ab", lengths[0]) + lengths[1] + memcmp(texts[2], "c\0", lengths[2]));
  TF_OperationGetAttrStringList(all, "_ss", texts, lengths, 3, storage, 3, status);
  code("too little storage");
  int64_t numbers[4] = {0}, *dims[3];
  float reals[2];
  unsigned char flags[2];
  TF_DataType types[2];
  int ranks[3];
  TF_OperationGetAttrIntList(all, "_is", numbers, 2, status);
  TF_OperationGetAttrInt(all, "_i", numbers + 3, status);
  SHOW(numbers[0] + 10 * numbers[1] + 100 * numbers[2] + numbers[3]);
  TF_OperationGetAttrFloatList(all, "_fs", reals, 2, status);
  TF_OperationGetAttrFloat(all, "_f", reals, status);
  TF_OperationGetAttrBoolList(all, "_bs", flags, 2, status);
  TF_OperationGetAttrBool(all, "_b", flags, status);
  TF_OperationGetAttrTypeList(all, "_ts", types, 2, status);
  TF_OperationGetAttrType(all, "_t", types, status);
  printf("%.9g %g %d %d %d %d\n", reals[0], reals[1], flags[0], flags[1], types[0], types[1]);
  TF_OperationGetAttrShape(all, "_shape", numbers, 2, status);
  SHOW(numbers[0] + 10 * numbers[1]);
  TF_OperationGetAttrShapeList(all, "_shapes", dims, ranks, 3, numbers, 3, status);
  printf("%d %d %d: %d %d %d\n", ranks[0], ranks[1], ranks[2], (int)dims[0][0], (int)dims[0][1],
         (int)dims[2][0]);
  TF_Tensor* tensors[2];
  TF_OperationGetAttrTensorList(all, "_tensors", tensors, 2, status);
  print_tensor("listed", tensors[1]);
  TF_DeleteTensor(tensors[0]), TF_DeleteTensor(tensors[1]);
  TF_OperationGetAttrTensor(all, "_tensor", tensors, status);
  SHOW(TF_Dim(tensors[0], 1));
  TF_DeleteTensor(tensors[0]);
  TF_Buffer *buffers[2], *value = TF_NewBuffer();
  TF_OperationGetAttrTensorShapeProtoList(all, "_protos", buffers, 2, status);
  FIELDS("dims", buffers[0], 2, 1);
  TF_OperationGetAttrValueProto(all, "_value", value, status);
  FIELDS("i", value, 3);
  TF_DeleteBuffer(buffers[0]), TF_DeleteBuffer(buffers[1]), TF_DeleteBuffer(value);
  OK();
  TF_Output x = placeholder(graph, "x", TF_FLOAT);
  print_metadata(x.oper, "shape");
  print_metadata(NODE(graph, "Squeeze", "squeezed", x).oper, "squeeze_dims");
  TF_OperationDescription* desc = START(graph, "Cast", "cast", x);
  TF_SetAttrType(desc, "DstT", TF_INT32);
  print_metadata(finish(desc).oper, "Truncate");
  TF_DeleteGraph(graph);
}

static void op_lists(void) {
  TF_Buffer *ops = TF_GetAllOpList(), *kernels = TF_GetRegisteredKernelsForOp("Absent", status);
  SHOW(kernels->length);
  TF_DeleteBuffer(kernels);
  SHOW((kernels = TF_GetAllRegisteredKernels(status))->length > 1000);
  TF_DeleteBuffer(kernels);
  TF_ApiDefMap* map = TF_NewApiDefMap(ops, status);
  const char* texts[] = {
      "op {\n graph_op_name: 'MatMul'\n endpoint { name: 'linalg.matmul' }\n arg_order: ['b', 'a']\n"
      " in_arg { name: 'a' rename_to: 'left' }\n description: <<END\n\"Uses\"\n`a`.\nEND\n}\n",
      "op { graph_op_name: 'Absent' }", "op { graph_op_name: 'Neg' in_arg { name: 'q' } }", "op {"};
  for (int i = 0; i < 4; i++) TF_ApiDefMapPut(map, texts[i], strlen(texts[i]), status), code("put");
  TF_Buffer* api = TF_ApiDefMapGet(map, "MatMulX", 6, status);
  FIELDS("visibility", api, 2);
  FIELDS("endpoints", api, 3, 1);
  FIELDS("inputs", api, 4, 2);
  FIELDS("description", api, 8);
  FIELDS("order", api, 11);
  SHOW(TF_ApiDefMapGet(map, "Absent", 6, status) == NULL);
  code("get");
  TF_ApiDefMapPut(map, texts[1], strlen(texts[1]), status);
  code("put after get");
  TF_DeleteApiDefMap(map);
  TF_DeleteBuffer(api), TF_DeleteBuffer(ops);
}

#ifdef ON_TENSORBROOK
/* TensorFlow crashes on these, or accepts them and fails later. */
#define EXPECT(wanted) \
  if (TF_GetCode(status) != wanted) exit(__LINE__ % 200 + 2); else TF_SetStatus(status, TF_OK, "")

static void hazards(void) {
  TF_Graph *graph = TF_NewGraph(), *other = TF_NewGraph();
  TF_Output x = placeholder(graph, "x", TF_FLOAT), foreign = placeholder(other, "y", TF_FLOAT);
  TF_FinishOperation(START(graph, "Neg", "a:b", x), status);
  EXPECT(TF_INVALID_ARGUMENT);
  TF_FinishOperation(START(graph, "Neg", "a", OUT(NULL, 0)), status);
  EXPECT(TF_INVALID_ARGUMENT);
  TF_FinishOperation(START(graph, "Neg", "a", foreign), status);
  EXPECT(TF_INVALID_ARGUMENT);
  TF_FinishOperation(NULL, status);
  EXPECT(TF_INVALID_ARGUMENT);
  TF_GraphGetTensorNumDims(graph, OUT(x.oper, 5), status);
  EXPECT(TF_OUT_OF_RANGE);
  if (TF_OperationInput((TF_Input){x.oper, 3}).oper) exit(1);
  TF_DeleteGraph(graph), TF_DeleteGraph(other);
}
#endif

int main(void) {
  refusals(), edges(), shapes(), attrs(), op_lists();
#ifdef ON_TENSORBROOK
  hazards();
#endif
  return 0;
}
