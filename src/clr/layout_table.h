/* What each version of CoreCLR keeps where. It is included once for each use of ITEM:
 *
 *   ITEM(name, part, trust, key, size, .NET 6, 7, 8, 9, 10, 11, any later version)
 *
 * `size` is that of a member, whose value is its offset; 0 for any other number.
 * `key` is the name in the runtime's contract descriptor (descriptor.h), or two with a | between.
 * `trust` says what the descriptor may do:
 *   CHECKED  give the value. Its reader proves it on the runtime at hand before relying on it.
 *   FIXED    only confirm it, as no check could tell a wrong one or the code is compiled for it.
 *            Another value switches the part off, and so does silence on a later version.
 * A value is a number, or:
 *   NONE     this version has no such thing, and needs none
 *   SEARCH   its reader searches for it
 *   LACKING  the part is off unless the descriptor, or the GC's table for debuggers, gives it */
// clang-format off

/* --- How the runtime behaves --- */
ITEM(SUSPENSIONS_MAY_OVERLAP,   BEHAVIOUR, FIXED, NULL, 0,  0, 0, 0, 1, 1, 1,  1)
ITEM(SAMPLES_ALLOCATIONS,       BEHAVIOUR, FIXED, NULL, 0,  0, 0, 0, 0, 1, 1,  1)
ITEM(HAS_WEAK_HANDLES,          BEHAVIOUR, FIXED, NULL, 0,  0, 0, 1, 1, 1, 1,  0)
ITEM(HAS_INLINE_ARRAYS,         BEHAVIOUR, FIXED, NULL, 0,  0, 0, 1, 1, 1, 1,  1)
ITEM(HAS_CONTINUATIONS,         BEHAVIOUR, FIXED, NULL, 0,  0, 0, 0, 0, 0, 1,  1)
ITEM(HAS_DYNAMIC_RESOLVERS,     BEHAVIOUR, FIXED, NULL, 0,  1, 1, 1, 1, 1, 1,  0)
ITEM(IS_READ_FROM_OUTSIDE,      BEHAVIOUR, FIXED, NULL, 0,  0, 0, 1, 1, 1, 1,  0)
/* In the record of one heap of an assembly's metadata, which starts with the heap's address. */
ITEM(METADATA_HEAP_SIZE,        BEHAVIOUR, CHECKED, NULL, 4,  NONE, NONE, 16, 16, 16, 16,  NONE)
/* How far behind the count of guests lies the event mask of all profilers together. */
ITEM(ALL_PROFILERS_MASK,        BEHAVIOUR, CHECKED, NULL, 0,  NONE, NONE, 32, 32, 32, 32,  NONE)

/* --- Objects, and the start of a MethodTable: object.h is compiled for these --- */
ITEM(OBJECT_CONTRACT,           OBJECTS, FIXED, "@Object", 0,                       ALL(1))
ITEM(TYPE_SYSTEM_CONTRACT,      OBJECTS, FIXED, "@RuntimeTypeSystem", 0,            ALL(1))
ITEM(OBJECT_CLASS,              OBJECTS, FIXED, "Object.m_pMethTab", 8,             ALL(0))
ITEM(OBJECT_MARK_BITS,          OBJECTS, FIXED, "$ObjectToMethodTableUnmask", 0,    ALL(7))
ITEM(ARRAY_LENGTH,              OBJECTS, FIXED, "Array.m_NumComponents", 4,         ALL(8))
ITEM(STRING_LENGTH,             OBJECTS, FIXED, "String.m_StringLength", 4,         ALL(8))
ITEM(STRING_CHARS,              OBJECTS, FIXED, "String.m_FirstChar", 2,            ALL(12))
ITEM(CLASS_FLAGS,               OBJECTS, FIXED, "MethodTable.MTFlags", 4,           ALL(0))
ITEM(CLASS_BASE_SIZE,           OBJECTS, FIXED, "MethodTable.BaseSize", 4,          ALL(4))
ITEM(CLASS_PARENT,              OBJECTS, FIXED, "MethodTable.ParentMethodTable", 8, ALL(16))

/* --- Types, and the tables in which a module lists them and their fields --- */
ITEM(LOADER_CONTRACT,           TYPES, FIXED,   "@Loader", 0,                            ALL(1))
ITEM(CLASS_SHARED_PART,         TYPES, CHECKED, "MethodTable.EEClassOrCanonMT", 8,       TRIED(40))
ITEM(SHARED_PART_CLASS,         TYPES, CHECKED, "EEClass.MethodTable", 8,                TRIED(16))
ITEM(DESCRIPTION_ELEMENT,       TYPES, FIXED,   "TypeDesc.TypeAndFlags", 1,              ALL(0))
ITEM(DESCRIPTION_TARGET,        TYPES, CHECKED, "ParamTypeDesc.TypeArg", 8,              16, 8, 8, 16, 16, 16, LACKING)
ITEM(METHOD_PLACE,              TYPES, CHECKED, "MethodDesc.ChunkIndex", 1,              TRIED(2))
ITEM(METHOD_CHUNK_SIZE,         TYPES, CHECKED, "MethodDescChunk.!", 0,                  TRIED(24))
ITEM(METHOD_CHUNK_CLASS,        TYPES, CHECKED, "MethodDescChunk.MethodTable", 8,        TRIED(0))
ITEM(MODULE_DEFINITIONS,        TYPES, CHECKED, "Module.TypeDefToMethodTableMap", 0,     TRIED(SEARCH))
ITEM(MODULE_FIELDS,             TYPES, CHECKED, "Module.FieldDefToDescMap", 0,           TRIED(SEARCH))
ITEM(MODULE_INSTANCES,          TYPES, CHECKED, "Module.AvailableTypeParams", 8,         TRIED(SEARCH))
ITEM(ROWS_NEXT,                 TYPES, FIXED,   "ModuleLookupMap.Next", 8,               ALL(0))
ITEM(ROWS_VALUES,               TYPES, FIXED,   "ModuleLookupMap.TableData", 8,          ALL(8))
ITEM(ROWS_COUNT,                TYPES, FIXED,   "ModuleLookupMap.Count", 4,              ALL(16))
ITEM(ROWS_FLAG_MASK,            TYPES, FIXED,   "ModuleLookupMap.SupportedFlagsMask", 8, ALL(24))
ITEM(INSTANCES_MODULE,          TYPES, CHECKED, NULL, 8,                                 ALL(0))
ITEM(INSTANCES_BUCKETS,         TYPES, CHECKED, "EETypeHashTable.Buckets", 8,            TRIED(16))
ITEM(INSTANCES_PLAIN_LENGTH,    TYPES, CHECKED, NULL, 4,                                 ALL(24))
ITEM(INSTANCE_CLASS,            TYPES, FIXED,   "EETypeHashTable.VolatileEntryValue", 8, ALL(0))
ITEM(INSTANCE_NEXT,             TYPES, FIXED,   "EETypeHashTable.VolatileEntryNextEntry", 8, ALL(8))
/* field_record.h is compiled for the next four. */
ITEM(FIELD_SIZE,                TYPES, FIXED,   "FieldDesc.!", 0,                        ALL(16))
ITEM(FIELD_CLASS,               TYPES, FIXED,   "FieldDesc.MTOfEnclosingClass", 8,       ALL(0))
ITEM(FIELD_ROW,                 TYPES, FIXED,   "FieldDesc.DWord1", 4,                   ALL(8))
ITEM(FIELD_OFFSET,              TYPES, FIXED,   "FieldDesc.DWord2", 4,                   ALL(12))
ITEM(FIELD_ROW_MAY_HOLD_HASH,   TYPES, FIXED,   NULL, 0,                                 1, 1, 1, 0, 0, 0,  0)

/* --- Statics, which since .NET 9 hang on their class --- */
ITEM(STATICS_ARE_BY_CLASS,      STATICS, FIXED,   NULL, 0,                               0, 0, 0, 1, 1, 1,  1)
ITEM(CLASS_AUXILIARY_DATA,      STATICS, CHECKED, "MethodTable.AuxiliaryData", 8,        FROM_9(32, LACKING))
ITEM(STATICS_SIZE,              STATICS, CHECKED, "DynamicStaticsInfo.!", 0,             FROM_9(24, LACKING))
ITEM(STATICS_REFERENCES,        STATICS, FIXED,   "DynamicStaticsInfo.GCStatics", 8,     FROM_9(0, 0))
ITEM(STATICS_CLASS,             STATICS, CHECKED, NULL, 8,                               FROM_9(16, 16))
ITEM(THREAD_STATICS_SIZE,       STATICS, FIXED,   "ThreadStaticsInfo.!", 0,              FROM_9(40, 40))
ITEM(THREAD_STATICS_INDEX,      STATICS, FIXED,   "ThreadStaticsInfo.GCTlsIndex", 4,     FROM_9(4, 4))
ITEM(THREAD_STORAGE,            STATICS, CHECKED, "Thread.ThreadLocalDataPtr", 8,        TRIED(SEARCH))
ITEM(STORAGE_COUNT,             STATICS, FIXED,   "ThreadLocalData.NonCollectibleTlsDataCount", 4, FROM_9(0, 0))
ITEM(STORAGE_ARRAY,             STATICS, FIXED,   "ThreadLocalData.NonCollectibleTlsArrayData", 8, FROM_9(8, 8))
ITEM(STORAGE_THREAD,            STATICS, CHECKED, NULL, 8,                               FROM_9(24, 24))
ITEM(STORAGE_UNFINISHED,        STATICS, FIXED,   "ThreadLocalData.InFlightData", 8,     NONE, NONE, NONE, 32, 32, 40,  40)
ITEM(STORAGE_FIRST_INDEX,       STATICS, FIXED,   "$NumberOfTlsOffsetsNotUsedInNoncollectibleArray", 0, FROM_9(2, 2))
ITEM(UNFINISHED_NEXT,           STATICS, FIXED,   "InFlightTLSData.Next", 8,             FROM_9(0, 0))
ITEM(UNFINISHED_INDEX,          STATICS, FIXED,   "InFlightTLSData.TlsIndex", 4,         FROM_9(8, 8))
ITEM(UNFINISHED_HANDLE,         STATICS, FIXED,   "InFlightTLSData.TLSData", 8,          FROM_9(16, 16))
/* Those that hot reload added */
ITEM(ADDED_FIELD_DATA,          STATICS, FIXED,   "EnCFieldDesc.StaticFieldData", 8,     ALL(24))
ITEM(ADDED_DATA_FIELD,          STATICS, FIXED,   "EnCAddedStaticField.FieldDesc", 8,    ALL(0))
ITEM(ADDED_DATA_SLOT,           STATICS, FIXED,   "EnCAddedStaticField.FieldData", 8,    ALL(8))
/* Up to .NET 8 they hang on their module, as does a thread's copy. */
ITEM(CLASS_VIRTUAL_COUNT,       STATICS, CHECKED, NULL, 2,  TO_8(12))
ITEM(CLASS_LOADER_MODULE,       STATICS, CHECKED, NULL, 8,  TO_8(24))
ITEM(CLASS_SIZE,                STATICS, CHECKED, NULL, 0,  TO_8(64))
ITEM(SHARED_PART_RARE_FIELDS,   STATICS, CHECKED, NULL, 8,  TO_8(8))
ITEM(RARE_FIELDS_ROW,           STATICS, CHECKED, NULL, 4,  TO_8(16))
ITEM(MODULE_DATA,               STATICS, CHECKED, NULL, 8,  TO_8(SEARCH))
ITEM(MODULE_DATA_TABLE,         STATICS, CHECKED, NULL, 8,  TO_8(8))
ITEM(MODULE_DATA_TABLE_COUNT,   STATICS, CHECKED, NULL, 8,  TO_8(16))
ITEM(MODULE_DATA_BLOCK,         STATICS, CHECKED, NULL, 8,  TO_8(32))
ITEM(MODULE_DATA_INDEX,         STATICS, CHECKED, NULL, 4,  TO_8(40))
ITEM(THREAD_MODULE_TABLE,       STATICS, CHECKED, NULL, 8,  TO_8(0))
ITEM(THREAD_MODULE_TABLE_COUNT, STATICS, CHECKED, NULL, 8,  TO_8(8))
ITEM(THREAD_MODULE_BLOCK,       STATICS, CHECKED, NULL, 8,  TO_8(16))

/* --- What the API tells of classes and modules, for a process that has no agent --- */
ITEM(CLASS_MORE_FLAGS,          NAMES, CHECKED, "MethodTable.MTFlags2", 4,               SINCE_8(8))
ITEM(CLASS_ROW_SHIFT,           NAMES, FIXED,   NULL, 0,                                 FROM_8(16, 8, 8, 8))
ITEM(CLASS_HAS_OPTIONAL_WORDS,  NAMES, FIXED,   NULL, 0,                                 FROM_8(1, 0, 0, 0))
ITEM(CLASS_MODULE,              NAMES, CHECKED, "MethodTable.Module", 8,                 SINCE_8(24))
ITEM(CLASS_DICTIONARIES,        NAMES, CHECKED, "MethodTable.PerInstInfo", 8,            SINCE_8(48))
ITEM(CLASS_ELEMENT,             NAMES, CHECKED, NULL, 8,                                 SINCE_8(48))
ITEM(GENERIC_DICTIONARY_COUNT,  NAMES, FIXED,   "GenericsDictInfo.NumDicts", 2,          SINCE_8(4))
ITEM(GENERIC_ARGUMENT_COUNT,    NAMES, FIXED,   "GenericsDictInfo.NumTypeArgs", 2,       SINCE_8(6))
ITEM(SHARED_PART_FIELDS,        NAMES, CHECKED, "EEClass.FieldDescList", 8,              SINCE_8(24))
ITEM(SHARED_PART_OWN_SIZE,      NAMES, FIXED,   NULL, 1,                                 FROM_8(50, NONE, NONE, NONE))
ITEM(SHARED_PART_FIELD_COUNT,   NAMES, FIXED,   "EEClass.NumInstanceFields", 2,          FROM_8(0, 50, 50, 50))
ITEM(SHARED_PART_PADDING,       NAMES, FIXED,   "EEClass.BaseSizePadding", 1,            FROM_8(51, 49, 49, 49))
ITEM(STRING_CLASS,              NAMES, CHECKED, "$StringMethodTable", 8,                 SINCE_8(SEARCH))
/* A Module, its Assembly, its source (PEAssembly), its file (PEImage), and an image of that */
ITEM(MODULE_ASSEMBLY,           NAMES, CHECKED, "Module.Assembly", 8,                    SINCE_8(SEARCH))
ITEM(MODULE_EMITTED_METADATA,   NAMES, CHECKED, "Module.DynamicMetadata", 8,             SINCE_8(SEARCH))
ITEM(EMITTED_METADATA_BYTES,    NAMES, FIXED,   "DynamicMetadata.Data", 0,               FROM_8(NONE, 4, 4, 4))
ITEM(ASSEMBLY_MODULE,           NAMES, CHECKED, "Assembly.Module", 8,                    FROM_8(24, 16, 16, 16))
ITEM(ASSEMBLY_SOURCE,           NAMES, FIXED,   NULL, 8,                                 FROM_8(32, 24, 24, 24))
ITEM(ASSEMBLY_LOADER,           NAMES, FIXED,   NULL, 8,                                 FROM_8(56, 48, 40, 40))
ITEM(SOURCE_FILE,               NAMES, FIXED,   "PEAssembly.PEImage", 8,                 SINCE_8(8))
ITEM(FILE_PATH,                 NAMES, FIXED,   NULL, 0,                                 SINCE_8(0))
ITEM(FILE_FLAT_IMAGE,           NAMES, CHECKED, "PEImage.FlatImageLayout", 8,            FROM_8(112, 112, 120, 120))
ITEM(FILE_LOADED_IMAGE,         NAMES, CHECKED, "PEImage.LoadedImageLayout", 8,          FROM_8(120, 120, 128, 128))
ITEM(IMAGE_START,               NAMES, CHECKED, "PEImageLayout.Base", 8,                 FROM_8(8, 8, 8, 16))
ITEM(IMAGE_FLAGS,               NAMES, CHECKED, "PEImageLayout.Flags", 4,                FROM_8(20, 20, 20, 28))
/* Of a path, and on .NET 8 of emitted metadata; later that starts with its size too. */
ITEM(BUFFER_SIZE,               NAMES, FIXED,   "DynamicMetadata.Size", 4,               SINCE_8(0))
ITEM(BUFFER_BYTES,              NAMES, FIXED,   NULL, 8,                                 SINCE_8(16))
/* The list of assemblies */
ITEM(DOMAIN,                    NAMES, CHECKED, "$AppDomain", 8,                         SINCE_8(SEARCH))
ITEM(LIST_COUNT,                NAMES, FIXED,   "ArrayListBase.Count", 4,                SINCE_8(0))
ITEM(LIST_FIRST_BLOCK,          NAMES, FIXED,   "ArrayListBase.FirstBlock", 0,           SINCE_8(8))
ITEM(LIST_FIRST_LENGTH,         NAMES, CHECKED, NULL, 0,                                 SINCE_8(5))
ITEM(LIST_BLOCK_NEXT,           NAMES, FIXED,   "ArrayListBlock.Next", 8,                SINCE_8(0))
ITEM(LIST_BLOCK_LENGTH,         NAMES, FIXED,   "ArrayListBlock.Size", 4,                SINCE_8(8))
ITEM(LIST_BLOCK_ENTRIES,        NAMES, FIXED,   "ArrayListBlock.ArrayStart", 0,          SINCE_8(16))
ITEM(LIST_ENTRY_ASSEMBLY,       NAMES, CHECKED, NULL, 8,                                 FROM_8(0, 0, 0, NONE))

/* --- The GC's heaps and their regions. Workstation GC has one heap, which counts as lying at 0 --- */
ITEM(GC_CONTRACT,               REGIONS, FIXED,   "@GC", 0,                              LACKING, LACKING, 1, 1, 1, 1,  1)
ITEM(GC_HEAP_COUNT,             REGIONS, CHECKED, "$NumHeaps", 4,                        ALL(NONE))
ITEM(GC_HEAPS,                  REGIONS, CHECKED, "$Heaps", 8,                           ALL(NONE))
ITEM(HEAP_GENERATIONS,          REGIONS, CHECKED, "$GCHeapGenerationTable|GCHeap.GenerationTable", 0, ALL(LACKING))
ITEM(GENERATION_COUNT,          REGIONS, FIXED,   "$TotalGenerationCount", 0,            ALL(5))
ITEM(GENERATION_SIZE,           REGIONS, CHECKED, "Generation.!", 0,                     ALL(LACKING))
ITEM(GENERATION_FIRST_REGION,   REGIONS, FIXED,   "Generation.StartSegment", 8,          ALL(56))
/* Only a GC without regions has one. */
ITEM(GENERATION_START,          REGIONS, FIXED,   "Generation.AllocationStart", 8,       ALL(NONE))
ITEM(REGION_END,                REGIONS, FIXED,   "HeapSegment.Allocated", 8,            ALL(0))
ITEM(REGION_RESERVED_END,       REGIONS, FIXED,   "HeapSegment.Reserved", 8,             ALL(16))
ITEM(REGION_START,              REGIONS, FIXED,   "HeapSegment.Mem", 8,                  ALL(32))
ITEM(REGION_FLAGS,              REGIONS, FIXED,   "HeapSegment.Flags", 8,                ALL(40))
ITEM(REGION_NEXT,               REGIONS, FIXED,   "HeapSegment.Next", 8,                 ALL(48))

/* --- Where the program allocates, for a walk that the runtime does not prepare --- */
ITEM(HEAP_CURRENT_REGION,       ALLOCATION, CHECKED, "$GCHeapEphemeralHeapSegment|GCHeap.EphemeralHeapSegment", 8, ALL(LACKING))
ITEM(HEAP_ALLOCATION_END,       ALLOCATION, CHECKED, "$GCHeapAllocAllocated|GCHeap.AllocAllocated", 8, ALL(LACKING))
ITEM(GC_CHANGES_UNDER_WAY,      ALLOCATION, CHECKED, "$StructureInvalidCount", 4,        ALL(LACKING))
ITEM(BACKGROUND_STATE,          ALLOCATION, CHECKED, "$CurrentGCState", 4,               ALL(LACKING))
ITEM(BACKGROUND_STATE_IDLE,     ALLOCATION, FIXED,   NULL, 0,                            ALL(2))
/* A thread's allocation context lies in its Thread, or since .NET 9 among its THREAD_LOCALS. */
ITEM(THREAD_CONTEXT,            ALLOCATION, CHECKED, NULL, 0,                            LACKING, LACKING, 88, NONE, NONE, NONE,  NONE)
ITEM(LOCALS_CONTEXT,            ALLOCATION, CHECKED, "EEAllocContext.GCAllocationContext", 0, NONE, NONE, NONE, 0, 8, 8,  LACKING)
ITEM(CONTEXT_NEXT_OBJECT,       ALLOCATION, CHECKED, "GCAllocContext.Pointer", 8,        ALL(0))
ITEM(CONTEXT_LIMIT,             ALLOCATION, CHECKED, "GCAllocContext.Limit", 8,          ALL(8))
/* It points to the next thread's link. */
ITEM(THREAD_LINK,               ALLOCATION, CHECKED, NULL, 8,                            TO_8(232))

/* --- The object that keeps a collectible class loaded. It is proved by pointing back --- */
ITEM(CLASS_COLLECTIBLE_FLAG,    LOADERS, FIXED,   NULL, 0,                               LACKING, LACKING, 0x10000000, 0x200000, 0x200000, 0x200000,  0x200000)
ITEM(AUXILIARY_LOADER_MODULE,   LOADERS, CHECKED, "MethodTableAuxiliaryData.LoaderModule", 8, FROM_9(8, LACKING))
ITEM(MODULE_LOADER,             LOADERS, CHECKED, "Module.LoaderAllocator", 8,           TRIED(SEARCH))
ITEM(LOADER_OBJECT_HANDLE,      LOADERS, CHECKED, "LoaderAllocator.ObjectHandle", 8,     TRIED(SEARCH))

/* --- Roots other than named statics, which need the regions too. No descriptor would tell of a new kind of root --- */
ITEM(KNOWS_ALL_KINDS_OF_ROOT,   ROOTS, FIXED,   NULL, 0,                                 LACKING, LACKING, 1, 1, 1, 1,  LACKING)
/* The bounds of the GC's memory */
ITEM(GC_BOOKKEEPING,            ROOTS, CHECKED, "$BookkeepingStart", 8,                  ALL(LACKING))
ITEM(BOOKKEEPING_LOWEST,        ROOTS, CHECKED, NULL, 8,                                 ALL(24))
ITEM(BOOKKEEPING_HIGHEST,       ROOTS, CHECKED, NULL, 8,                                 ALL(32))
/* Finalizer queues */
ITEM(HEAP_FINALIZER_QUEUE,      ROOTS, CHECKED, "$GCHeapFinalizeQueue|GCHeap.FinalizeQueue", 8, ALL(LACKING))
ITEM(QUEUE_PART_ENDS,           ROOTS, FIXED,   "CFinalize.FillPointers", 0,             ALL(0))
ITEM(QUEUE_PART_COUNT,          ROOTS, FIXED,   "$CFinalizeFillPointersLength", 0,       ALL(7))
/* Handles */
ITEM(HANDLE_MAP,                ROOTS, CHECKED, "$HandleTableMap", 0,                    ALL(LACKING))
ITEM(HANDLE_MAP_BUCKETS,        ROOTS, FIXED,   "HandleTableMap.BucketsPtr", 8,          ALL(0))
ITEM(HANDLE_MAP_NEXT,           ROOTS, FIXED,   "HandleTableMap.Next", 8,                ALL(8))
ITEM(HANDLE_BUCKET_COUNT,       ROOTS, FIXED,   "$InitialHandleTableArraySize", 0,       ALL(10))
ITEM(HANDLE_BUCKET_TABLES,      ROOTS, FIXED,   "HandleTableBucket.Table", 8,            ALL(0))
ITEM(HANDLE_TABLE_SEGMENTS,     ROOTS, CHECKED, "HandleTable.SegmentList", 8,            SEARCH, SEARCH, 48, 48, 56, 56,  LACKING)
ITEM(HANDLE_KIND_COUNT,         ROOTS, FIXED,   "$HandleMaxInternalTypes", 0,            12, 12, 12, 12, 13, 13,  13)
ITEM(HANDLE_SEGMENT_SIZE,       ROOTS, FIXED,   "$HandleSegmentSize", 0,                 ALL(65536))
ITEM(HANDLE_BLOCK_COUNT,        ROOTS, FIXED,   "$HandleBlocksPerSegment", 0,            ALL(120))
ITEM(HANDLE_BLOCK_LENGTH,       ROOTS, FIXED,   "$HandlesPerBlock", 0,                   ALL(64))
ITEM(HANDLE_NO_BLOCK,           ROOTS, FIXED,   "$BlockInvalid", 0,                      ALL(255))
ITEM(HANDLE_WHEN_FREE,          ROOTS, FIXED,   "$DebugDestroyedHandleValue", 0,         ALL(0))
ITEM(HANDLE_TABLE_MOST_HEAD,    ROOTS, FIXED,   NULL, 0,                                 ALL(384))
ITEM(HANDLE_CACHE_SIZE,         ROOTS, FIXED,   NULL, 0,                                 ALL(1024))
ITEM(SEGMENT_FREE_MASKS,        ROOTS, CHECKED, NULL, 0,                                 ALL(600))
ITEM(SEGMENT_KINDS,             ROOTS, FIXED,   NULL, 0,                                 ALL(1560))
ITEM(SEGMENT_VALUE_BLOCKS,      ROOTS, FIXED,   "TableSegment.RgUserData", 0,            ALL(1680))
ITEM(SEGMENT_NEXT,              ROOTS, FIXED,   "TableSegment.NextSegment", 8,           1992, 1992, 1992, 1992, 1998, 1998,  1998)
ITEM(SEGMENT_TABLE,             ROOTS, CHECKED, NULL, 8,                                 2000, 2000, 2000, 2000, 2006, 2006,  2006)
ITEM(SEGMENT_BLOCKS,            ROOTS, FIXED,   "TableSegment.RgValue", 0,               ALL(4096))
/* Threads */
ITEM(THREAD_CONTRACT,           ROOTS, FIXED,   "@Thread", 0,                            ALL(1))
/* Not 0 while it runs managed code, or code of the runtime that a collection would wait for. */
ITEM(THREAD_IS_COOPERATIVE,     ROOTS, FIXED,   "Thread.PreemptiveGCDisabled", 4,        NONE, NONE, 12, 4, 4, 4,  4)
ITEM(THREAD_FRAME,              ROOTS, CHECKED, "Thread.Frame", 8,                       NONE, NONE, 16, 8, 8, 8,  LACKING)
ITEM(THREAD_STACK_BOUNDS,       ROOTS, CHECKED, "Thread.CachedStackBase", 0,             TRIED(SEARCH))
ITEM(BOUNDS_END,                ROOTS, CHECKED, NULL, 8,                                 ALL(0))
ITEM(BOUNDS_LOWEST,             ROOTS, CHECKED, NULL, 8,                                 ALL(8))
ITEM(BOUNDS_RESERVE_END,        ROOTS, CHECKED, NULL, 8,                                 ALL(16))
ITEM(STACK_RESERVE_SIZE,        ROOTS, CHECKED, NULL, 0,                                 ALL(131072))
/* Most threads have none, so no check could tell that a descriptor's offset is wrong. */
ITEM(THREAD_PROTECTED,          ROOTS, CHECKED, NULL, 8,                                 ALL(SEARCH))
ITEM(THREAD_LOCALS,             ROOTS, FIXED,   "Thread.RuntimeThreadLocals", 8,         FROM_9(32, 32))
ITEM(FRAME_NEXT,                ROOTS, CHECKED, "Frame.Next", 8,                         TRIED(8))
ITEM(CALL_FRAME_STACK_POINTER,  ROOTS, FIXED,   "InlinedCallFrame.CallSiteSP", 8,        ALL(24))
ITEM(CALL_FRAME_RETURN_ADDRESS, ROOTS, FIXED,   "InlinedCallFrame.CallerReturnAddress", 8, ALL(32))
ITEM(HELPER_FRAME_THREAD,       ROOTS, FIXED,   NULL, 8,                                 32, 32, 32, 32, NONE, NONE,  NONE)
ITEM(PROTECTED_NEXT,            ROOTS, FIXED,   "GCFrame.Next", 8,                       ALL(0))
ITEM(PROTECTED_THREAD,          ROOTS, CHECKED, NULL, 8,                                 ALL(8))
ITEM(PROTECTED_SLOTS,           ROOTS, FIXED,   "GCFrame.ObjRefs", 8,                    ALL(16))
ITEM(PROTECTED_COUNT,           ROOTS, FIXED,   "GCFrame.NumObjRefs", 4,                 ALL(24))

/* --- The list of all threads, for a reader that has no API to ask --- */
ITEM(THREAD_STORE,              THREAD_LIST, CHECKED, "$ThreadStore", 8,                 TRIED(SEARCH))
ITEM(STORE_THREAD_LIST,         THREAD_LIST, CHECKED, "ThreadStore.FirstThreadLink", 0,  TRIED(SEARCH))
/* What follows the list's first link, by which a search knows it. */
ITEM(THREAD_LIST_START,         THREAD_LIST, CHECKED, NULL, 8,                           NONE, NONE, 8, 8, 8, NONE,  NONE)
ITEM(THREAD_LIST_LAST,          THREAD_LIST, CHECKED, NULL, 8,                           NONE, NONE, 16, 16, 16, NONE,  NONE)
ITEM(THREAD_LIST_COUNT,         THREAD_LIST, CHECKED, NULL, 4,                           NONE, NONE, 24, 24, 24, NONE,  NONE)
ITEM(LISTED_THREAD_LINK,        THREAD_LIST, CHECKED, "Thread.LinkNext", 8,              LACKING, LACKING, 232, 112, 112, 112,  LACKING)
ITEM(LINKS_POINT_TO_THREADS,    THREAD_LIST, FIXED,   NULL, 0,                           0, 0, 0, 0, 0, 1,  LACKING)
ITEM(THREAD_SYSTEM_ID,          THREAD_LIST, CHECKED, "Thread.OSId", 4,                  LACKING, LACKING, 424, 296, 296, 224,  LACKING)

/* --- The head of the GC's tables of its heap, which is found by a search --- */
ITEM(TABLES_USERS,              GC_TABLES, CHECKED, NULL, 4,  TRIED(0))
ITEM(TABLES_SIZE,               GC_TABLES, CHECKED, NULL, 8,  48, 48, 8, 8, 8, 8,  LACKING)
ITEM(TABLES_LOWEST,             GC_TABLES, CHECKED, NULL, 8,  8, 8, 24, 24, 24, 24,  LACKING)
ITEM(TABLES_HIGHEST,            GC_TABLES, CHECKED, NULL, 8,  16, 16, 32, 32, 32, 32,  LACKING)

/* --- Tasks and delegates, whose fields are found by name. No descriptor tells what their values mean --- */
ITEM(KNOWS_TASKS_AND_DELEGATES, CALLS, FIXED, NULL, 0,                                   TRIED(1))
ITEM(PRECODES_HAVE_CELLS,       CALLS, FIXED, NULL, 0,                                   0, 1, 1, 1, 1, 1,  1)
ITEM(RESUME_ADDRESS,            CALLS, FIXED, "AsyncResumeInfo.DiagnosticIP", 8,         NONE, NONE, NONE, NONE, NONE, 8,  8)

/* --- From an address of code to its method, and that method's token, where no API can be asked --- */
ITEM(CODE_CONTRACT,             CODE, FIXED,   "@ExecutionManager", 0,                   LACKING, LACKING, 1, 1, 2, 1,  LACKING)
ITEM(CODE_RANGES,               CODE, CHECKED, "$ExecutionManagerCodeRangeMapAddress", 0, ALL(SEARCH))
ITEM(FRAGMENT_NEXT,             CODE, FIXED,   "RangeSectionFragment.Next", 8,           ALL(0))
ITEM(FRAGMENT_START,            CODE, FIXED,   "RangeSectionFragment.RangeBegin", 8,     ALL(8))
ITEM(FRAGMENT_END,              CODE, FIXED,   "RangeSectionFragment.RangeEndOpen", 8,   ALL(16))
ITEM(FRAGMENT_RANGE,            CODE, FIXED,   "RangeSectionFragment.RangeSection", 8,   ALL(24))
ITEM(RANGE_START,               CODE, FIXED,   "RangeSection.RangeBegin", 8,             ALL(0))
ITEM(RANGE_END,                 CODE, FIXED,   "RangeSection.RangeEndOpen", 8,           ALL(8))
ITEM(RANGE_MODULE,              CODE, FIXED,   "RangeSection.R2RModule", 8,              ALL(32))
ITEM(RANGE_CODE_HEAP,           CODE, FIXED,   "RangeSection.HeapList", 8,               ALL(40))
/* Code that was compiled at run time */
ITEM(CODE_HEAP_START,           CODE, FIXED,   "CodeHeapListNode.StartAddress", 8,       ALL(16))
ITEM(CODE_HEAP_END,             CODE, FIXED,   "CodeHeapListNode.EndAddress", 8,         ALL(24))
ITEM(CODE_HEAP_MAP_ORIGIN,      CODE, FIXED,   "CodeHeapListNode.MapBase", 8,            ALL(32))
ITEM(CODE_HEAP_MAP,             CODE, FIXED,   "CodeHeapListNode.HeaderMap", 8,          ALL(40))
ITEM(CODE_HEADER_METHOD,        CODE, FIXED,   "RealCodeHeader.MethodDesc", 8,           ALL(24))
/* ReadyToRun code */
ITEM(MODULE_IMAGE_CODE,         CODE, CHECKED, "Module.ReadyToRunInfo", 8,               ALL(SEARCH))
ITEM(IMAGE_CODE_MODULE,         CODE, CHECKED, NULL, 8,                                  ALL(0))
ITEM(IMAGE_CODE_WHOLE,          CODE, FIXED,   "ReadyToRunInfo.CompositeInfo", 8,        ALL(40))
ITEM(IMAGE_CODE_ENTRY_POINTS,   CODE, CHECKED, "ReadyToRunInfo.EntryPointToMethodDescMap", 0, ALL(SEARCH))
ITEM(HASH_MAP_BUCKETS,          CODE, FIXED,   "HashMap.Buckets", 8,                     ALL(16))
ITEM(HASH_BUCKET_SIZE,          CODE, FIXED,   "Bucket.!", 0,                            ALL(64))
ITEM(HASH_BUCKET_VALUES,        CODE, FIXED,   "Bucket.Values", 0,                       ALL(32))
/* A method has the low bits of its token's row, and its chunk the others. */
ITEM(METHOD_ROW,                CODE, FIXED,   "MethodDesc.Flags3AndTokenRemainder", 2,  ALL(0))
ITEM(METHOD_ROW_BITS,           CODE, FIXED,   "$MethodDescTokenRemainderBitCount", 0,   ALL(12))
ITEM(METHOD_CHUNK_ROW,          CODE, FIXED,   "MethodDescChunk.FlagsAndTokenRange", 2,  ALL(18))
ITEM(METHOD_CHUNK_LAST_WORD,    CODE, FIXED,   "MethodDescChunk.Size", 1,                ALL(16))
// clang-format on
