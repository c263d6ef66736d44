// Loads Edited.dll from a folder that EditMaker.cs filled, and hot-reloads one edit for each line.
using System;
using System.IO;
using System.Reflection;
using System.Reflection.Metadata;

Assembly edited = Assembly.LoadFrom(Path.Combine(args[0], "Edited.dll"));
MethodInfo run = edited.GetType("Entry").GetMethod("Run");
run.Invoke(null, null);
Console.WriteLine("ready");
while (Console.ReadLine() is string edit)
{
    string path = Path.Combine(args[0], edit);
    MetadataUpdater.ApplyUpdate(edited, File.ReadAllBytes(path + ".metadata"), File.ReadAllBytes(path + ".il"), []);
    run.Invoke(null, null);
    Console.WriteLine("applied");
}
