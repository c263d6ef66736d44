// Loads every assembly of the runtime, and from memory each file that it is given.
using System;
using System.IO;
using System.Reflection;

string folder = Path.GetDirectoryName(typeof(object).Assembly.Location);
foreach (string path in Directory.GetFiles(folder, "*.dll"))
{
    Assembly.Load(AssemblyName.GetAssemblyName(path));
}
foreach (string path in args)
{
    Assembly.Load(File.ReadAllBytes(path));
}
Console.WriteLine("ready");
Console.ReadLine();
