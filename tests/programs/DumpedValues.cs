// DumpedValues DUMP: prints what ClrMD reads from each field of each object, as
// "ADDRESS<tab>FIELD<tab>KIND<tab>VALUE". A real is given by its bits, and a string in Base64.
using System;
using System.IO;
using System.Text;
using System.Text.RegularExpressions;
#pragma warning disable IDE0005 // The linter has no ClrMD, and would take this line for unused.
using Microsoft.Diagnostics.Runtime;
#pragma warning restore IDE0005

internal static class DumpedValues
{
    private const int KeptCharacters = 256;
    private static readonly StreamWriter Output = new(Console.OpenStandardOutput());

    private static long? ReadInteger(ClrElementType type, IMemoryReader memory, ulong address) => type switch
    {
        ClrElementType.Boolean or ClrElementType.UInt8 => memory.Read<byte>(address),
        ClrElementType.Int8 => memory.Read<sbyte>(address),
        ClrElementType.Int16 => memory.Read<short>(address),
        ClrElementType.Char or ClrElementType.UInt16 => memory.Read<ushort>(address),
        ClrElementType.Int32 => memory.Read<int>(address),
        ClrElementType.UInt32 => memory.Read<uint>(address),
        ClrElementType.Int64 or ClrElementType.UInt64 or ClrElementType.NativeInt or ClrElementType.NativeUInt
            or ClrElementType.Pointer or ClrElementType.FunctionPointer => memory.Read<long>(address),
        ClrElementType.Float => BitConverter.DoubleToInt64Bits(memory.Read<float>(address)),
        ClrElementType.Double => memory.Read<long>(address),
        _ => null,
    };

    // Where it does not find the instance of a generic struct, it gives the definition, whose
    // offsets are not the instance's.
    private static bool IsOpen(ClrType type) => Regex.IsMatch(type.Name ?? "", @"[<, ]T([A-Z0-9]\w*)?[,>]");

    private static void PrintFields(ClrObject owner, ClrType type, ulong start, bool isEmbedded, string prefix)
    {
        IMemoryReader memory = type.Heap.Runtime.DataTarget.DataReader;
        foreach (ClrInstanceField field in type.Fields)
        {
            ulong address = field.GetAddress(start, isEmbedded);
            string head = $"{owner.Address}\t{prefix}{field.Name}";
            if (ReadInteger(field.ElementType, memory, address) is long number)
            {
                bool isReal = field.ElementType is ClrElementType.Float or ClrElementType.Double;
                Output.WriteLine($"{head}\t{(isReal ? "real" : "integer")}\t{number}");
            }
            else if (field.IsObjectReference)
            {
                ClrObject target = field.ReadObject(start, isEmbedded);
                if (target.Type?.IsString == true)
                {
                    byte[] text = Encoding.UTF8.GetBytes(target.AsString(KeptCharacters));
                    Output.WriteLine($"{head}\tstring\t{Convert.ToBase64String(text)}");
                }
            }
            else if (field.Type?.IsValueType == true && !IsOpen(field.Type))
            {
                PrintFields(owner, field.Type, address, true, $"{prefix}{field.Name}.");
            }
        }
    }

    private static void Main(string[] arguments)
    {
        // With no symbol server, it finds the runtime's files on this machine.
        using DataTarget dump = DataTarget.LoadDump(arguments[0], new DataTargetOptions { SymbolPaths = [] });
        ClrInfo version = dump.ClrVersions[0];
        string folder = Path.GetDirectoryName(version.ModuleInfo.FileName);
        // It reads the version of some runtimes as 0.0, which no file matches.
        using ClrRuntime runtime = version.CreateRuntime(Path.Combine(folder, "libmscordaccore.so"), ignoreMismatch: true);
        foreach (ClrObject item in runtime.Heap.EnumerateObjects())
        {
            if (item.Type == null || item.IsFree || item.Type.IsString)
            {
                continue;
            }
            if (!item.IsArray)
            {
                PrintFields(item, item.Type, item.Address, false, "");
            }
            else if (item.Type.ComponentType is { IsValueType: true, IsPrimitive: false, IsEnum: false } element)
            {
                for (int i = 0; i < item.AsArray().Length; i++)
                {
                    PrintFields(item, element, item.Type.GetArrayElementAddress(item.Address, i), true, $"[{i}].");
                }
            }
        }
        Output.Flush();
    }
}
