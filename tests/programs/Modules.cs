// Classes from modules that have no file: emitted ones, and copies of a library loaded from memory.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Loader;

namespace Modules;

internal static class Program
{
    private const FieldAttributes Shared = FieldAttributes.Public | FieldAttributes.Static;
    private static readonly List<object> Kept = [];

    private static ModuleBuilder NewModule(string name, AssemblyBuilderAccess access)
    {
        return AssemblyBuilder.DefineDynamicAssembly(new AssemblyName(name), access).DefineDynamicModule(name);
    }

    // Fills each field of a reference type, so that a snapshot shows its name.
    private static void Keep(Type type)
    {
        object instance = Activator.CreateInstance(type);
        foreach (FieldInfo field in type.GetFields().Where(field => field.FieldType == typeof(object)))
        {
            field.SetValue(instance, new object());
        }
        Kept.AddRange([instance, Array.CreateInstance(type, 1, 1), Activator.CreateInstance(typeof(List<>).MakeGenericType(type))]);
    }

    // Fields that are defined in turns do not lie in one run of rows for each class.
    private static void Emit(ModuleBuilder module, int fieldCount)
    {
        TypeBuilder outer = module.DefineType("Emitted.Outer", TypeAttributes.Public);
        TypeBuilder generic = module.DefineType("Emitted.Generic`1", TypeAttributes.Public);
        TypeBuilder inner = outer.DefineNestedType("Inner", TypeAttributes.NestedPublic);
        Type parameter = generic.DefineGenericParameters("T")[0];
        for (int i = 0; i < fieldCount; i++)
        {
            string padding = new('x', i);
            _ = inner.DefineField($"Own{padding}", typeof(object), FieldAttributes.Public);
            _ = generic.DefineField($"Item{padding}", parameter, FieldAttributes.Public);
            _ = outer.DefineField($"Shared{padding}", typeof(object), Shared);
        }
        _ = generic.DefineField("Shared", typeof(object), Shared);
        Keep(outer.CreateType());
        Keep(inner.CreateType());
        Keep(generic.CreateType().MakeGenericType(typeof(object)));
    }

    private static void Main(string[] args)
    {
        Emit(NewModule("Twin", AssemblyBuilderAccess.Run), 2);
        Emit(NewModule("Twin", AssemblyBuilderAccess.RunAndCollect), 3);
        // The names of this one need indexes of four bytes.
        Emit(NewModule("Twin", AssemblyBuilderAccess.Run), 250);
        foreach (bool isCollectible in new[] { false, true, false })
        {
            using MemoryStream image = new(File.ReadAllBytes(args[0]));
            AssemblyLoadContext context = new(null, isCollectible);
            Kept.Add(context);
            Keep(context.LoadFromStream(image).GetType("Plugin.Widget"));
        }
        Kept.Add(Array.CreateInstance(typeof(string), [1], [5]));
        Console.WriteLine("ready");
        _ = Console.ReadLine();
    }
}
